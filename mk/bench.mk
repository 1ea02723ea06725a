.PHONY: bench

# Name an interpreter that has the peers already, and nothing is installed.
PEERS_PYTHON ?= out/peers/bin/python

bench: $(filter out/peers/%,$(PEERS_PYTHON)) ## Time facerec beside its peers, and rewrite docs/performance.md (ROWS=regexp, BENCH_FLAGS=--help)
	CGO_ENABLED=0 go build -buildvcs=false -trimpath -o out/bench/ ./cmd/facerec ./bench/driver
	FACEREC_TEST_DATA="$(FACEREC_TEST_DATA)" $(PEERS_PYTHON) bench/harness/main.py $(BENCH_FLAGS) '$(value ROWS)'

out/peers/bin/python: bench/harness/requirements.txt
	rm -rf out/peers
	python3 -m venv --copies out/peers
	out/peers/bin/pip install --quiet -r $< || { rm -r out/peers; false; }
