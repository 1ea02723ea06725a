# Both need ffmpeg, and FACEREC_TEST_DATA for NUAA and the networks.
.PHONY: soak-watch bench-watch
soak-watch: ## watch's memory over 100,000 frames of varying size
	go test ./cmd/facerec -v -timeout 1h -run TestWatchMemoryIsFlat -soak 100000

bench-watch: ## watch's share of a core at 30 frames a second, and the age of its frames when overfed
	go test ./cmd/facerec -run '^$$' -bench WatchLoad -benchtime 600x
	go test ./cmd/facerec -run '^$$' -bench WatchOverfed -benchtime 10x
