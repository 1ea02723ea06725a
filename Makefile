.DEFAULT_GOAL := build
.PHONY: build edge demo test lint lint-go lint-python help

GO_BUILD := CGO_ENABLED=0 go build -trimpath -ldflags '-s -w'

build: ## Build bin/facerec, which has every command
	$(GO_BUILD) -o bin/facerec ./cmd/facerec

edge: ## Build bin/facerec-edge, without training, import and downloads (GOARCH=arm64 for a Pi)
	$(GO_BUILD) -tags edge,nethttpomithttp2,urfave_cli_no_docs -o bin/facerec-edge ./cmd/facerec

demo: build ## Train on the samples, then classify, enrol and identify
	@PATH="$(CURDIR)/bin:$$PATH" bash testdata/demo.sh

test: ## Run the tests
	go test ./...

lint: lint-go lint-python lint-web ## Run every linter and type checker

lint-go:
	go vet ./...
	golangci-lint run ./...
	golangci-lint run --build-tags edge ./cmd/...
	cd internal/kernel/gen && go vet . && golangci-lint run .

# The scripts of one folder import each other, and those of different folders share names.
lint-python:
	ruff check .
	for folder in $$(git ls-files '*.py' | xargs dirname | sort -u); do mypy "$$folder"/*.py || exit 1; done

help: ## List these targets
	@grep -hE '^[a-z-]+:.*## ' $(MAKEFILE_LIST) | sed -E 's/:.*## /\t/' | sort | expand -t 18

include mk/*.mk
