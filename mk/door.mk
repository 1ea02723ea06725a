.PHONY: door-protocols
door-protocols: ## measure recognition and liveness on the research sets (needs FACEREC_TEST_DATA)
	test -n "$(FACEREC_TEST_DATA)"
	go test ./internal/roster -run Protocol -v -timeout 60m -protocols
