# The nearest v* tag, or else a version that grows with each commit.
DIST_VERSION ?= $(or $(VERSION),$(patsubst v%,%,$(shell git describe --tags --match 'v[0-9]*' 2>/dev/null)),0.0.$(shell git rev-list --count HEAD 2>/dev/null || echo 0))

.PHONY: dist
dist: ## archives, Debian packages and checksums for amd64, arm64 and armv7, in dist/
	rm -rf dist
	packaging/build dist $(DIST_VERSION) $(ARCHS)
