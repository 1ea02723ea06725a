.PHONY: tables

DATA ?= $(FACEREC_TEST_DATA)/data

tables: ## Measure the tables of docs/papers.md again (DATA=folder, TABLES_FLAGS='-only usps -budget 10m')
	go build -o bin/facerec ./cmd/facerec
	go run ./bench/tables -data "$(DATA)" $(TABLES_FLAGS)
