# The flame-graph page. Its markup, style and scripts are built into the command.
SLOW_NEEDS += chromium=command:chromium chromium-driver=command:chromedriver \
	python3-selenium=file:/usr/lib/python3/dist-packages/selenium \
	fonts-dejavu-core=file:/usr/share/fonts/truetype/dejavu
BENCH_NEEDS += chromium=command:chromium chromium-driver=command:chromedriver \
	python3-selenium=file:/usr/lib/python3/dist-packages/selenium

PAGE := host/html/page
PAGE_CHECKS := $(BUILD)/tools/page
PAGE_TOOLS := $(PAGE_CHECKS)/node_modules/.bin
PRETTIER := $(PAGE_TOOLS)/prettier --log-level warn --print-width 100 'host/html/**/*.{js,ts,css}'

$(PAGE_CHECKS)/installed: $(wildcard host/html/checks/*) host/html/checks/.npmrc
	$(call step,FETCH) cp $^ $(@D) && cd $(@D) && npm ci --loglevel error --no-audit --no-fund
	@touch $@

.PHONY: lint-page format-page
lint-page: $(PAGE_CHECKS)/installed
	@$(PRETTIER) --check
	@$(PAGE_TOOLS)/eslint -c $(PAGE_CHECKS)/eslint.config.js $(PAGE)
	@$(PAGE_TOOLS)/tsc -p $(PAGE)

format-page: $(PAGE_CHECKS)/installed
	@$(PRETTIER) --write
