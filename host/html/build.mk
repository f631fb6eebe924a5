# The flame-graph page. Its markup, style and scripts are built into the command.
SLOW_NEEDS += chromium=command:chromium chromium-driver=command:chromedriver \
	python3-selenium=file:/usr/lib/python3/dist-packages/selenium \
	fonts-dejavu-core=file:/usr/share/fonts/truetype/dejavu \
	eslint=file:/usr/share/nodejs/eslint node-typescript=file:/usr/share/nodejs/typescript
BENCH_NEEDS += chromium=command:chromium chromium-driver=command:chromedriver \
	python3-selenium=file:/usr/lib/python3/dist-packages/selenium
SLOW_CHECKS += lint-page

PAGE := host/html/page

$(BUILD)/obj/host/host/html/assets.o $(BUILD)/obj/unit/host/html/assets.o: $(wildcard $(PAGE)/*)

# NODE_PATH lets a Node.js that is not Debian's own find Debian's modules.
.PHONY: lint-page
lint-page:
	NODE_PATH=/usr/share/nodejs /usr/bin/eslint --format unix $(PAGE)
	NODE_PATH=/usr/share/nodejs /usr/bin/tsc -p $(PAGE)
