.PHONY: lint-web

lint-web: .ci/web/node_modules ## Check the web page's JavaScript with eslint and tsc (needs npm)
	$</.bin/eslint --max-warnings 0 --config .ci/web/eslint.config.js internal/kiosk/server/web
	$</.bin/tsc --project .ci/web

.ci/web/node_modules: .ci/web/package-lock.json
	npm ci --prefix .ci/web --ignore-scripts --no-audit --no-fund
	@touch $@
