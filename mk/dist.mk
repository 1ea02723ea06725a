# The nearest v* tag, or else a version that grows with each commit.
DIST_VERSION ?= $(or $(VERSION),$(patsubst v%,%,$(shell git describe --tags --match 'v[0-9]*' 2>/dev/null)),0.0.$(shell git rev-list --count HEAD 2>/dev/null || echo 0))

# -trimpath is given here, so that .ci/package, which does without, can share the tests' build cache.
.PHONY: dist
dist: ## archives, Debian packages and checksums for amd64, arm64 and armv7, in dist/
	rm -rf dist
	GOFLAGS=-trimpath packaging/build dist $(DIST_VERSION) $(ARCHS)
