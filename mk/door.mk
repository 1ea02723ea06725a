.PHONY: door-protocols
door-protocols: ## measure detection, recognition and liveness on the research sets (needs FACEREC_TEST_DATA)
	test -n "$(FACEREC_TEST_DATA)"
	go test -p 1 ./infer ./internal/roster -run Protocol -v -timeout 60m -protocols
