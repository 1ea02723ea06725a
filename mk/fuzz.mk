.PHONY: fuzz

FUZZTIME ?= 10m
FUZZ ?= Fuzz

# Go fuzzes one target of one package at a time. A failing input is kept in that package's testdata/fuzz.
fuzz: ## Run every fuzz target for FUZZTIME each (FUZZ=FuzzStream picks some, FUZZFLAGS='-parallel 1')
	@failed=; for dir in $$(go list -f '{{.Dir}}' ./...); do \
		for target in $$(cat "$$dir"/*_test.go 2>/dev/null | sed -n 's/^func \(Fuzz[A-Za-z0-9_]*\)(.*/\1/p' | grep -e '$(FUZZ)'); do \
			echo "$$target in $$dir"; \
			go test -C "$$dir" -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 100x $(FUZZFLAGS) || failed="$$failed $$target"; \
		done; \
	done; test -z "$$failed" || { echo "failed:$$failed"; exit 1; }
