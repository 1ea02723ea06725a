.PHONY: gallery-long gallery-scale serve-load

PYTHON ?= python3

gallery-long: ## 1,000 kills, every truncation, 100,000 flipped bits, full disks and eight writers
	FACEREC_LONG=1 go test ./store -count 1 -timeout 1h -v

gallery-scale: ## Time the gallery commands at up to 100,000 people (MODEL=file; needs numpy)
	CGO_ENABLED=0 go build -o bin/facerec ./cmd/facerec
	$(PYTHON) bench/load/gallery.py bin/facerec "$(MODEL)" testdata/faces/visitors/s34/1.png

serve-load: ## Compare serve under 64 clients with identify (MODEL=file PEOPLE=folder)
	CGO_ENABLED=0 go build -o bin/facerec ./cmd/facerec
	$(PYTHON) bench/load/clients.py bin/facerec "$(MODEL)" "$(PEOPLE)"
