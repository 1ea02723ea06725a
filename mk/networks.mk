.PHONY: test-networks
test-networks: ## compare real networks with ONNX Runtime on every kind of processor (needs FACEREC_TEST_DATA)
	test -n "$(FACEREC_TEST_DATA)"
	go test ./train/onnx -run AgreeWithONNXRuntime
	go test ./train/onnx -run AgreeWithONNXRuntime -tags purego
	GOARCH=arm64 go test ./train/onnx -run AgreeWithONNXRuntime -exec qemu-aarch64-static
