// Ties the controls to the view, and starts the page.

/** @template T @param {string} id @param {[string, T][]} choices @param {(value: T) => void} use */
function offer(id, choices, use, chosen = 0) {
  const select = /** @type {HTMLSelectElement} */ (element(id));
  choices.forEach(([label]) => select.add(new Option(label)));
  select.selectedIndex = chosen;
  select.onchange = () => use(choices[select.selectedIndex][1]);
}

/**
 * Each command, and its threads if it has several.
 * @param {PageContext[]} contexts
 */
function taskChoices(contexts) {
  /** @type {Map<string, Set<number>>} */
  const threads = new Map();
  for (const { comm, tid } of contexts) {
    threads.set(comm, (threads.get(comm) || new Set()).add(tid));
  }
  /** @type {[string, (context: PageContext) => boolean][]} */
  const choices = [["all", () => true]];
  for (const [comm, tids] of [...threads].sort(([a], [b]) => a.localeCompare(b))) {
    choices.push([comm, (context) => context.comm === comm]);
    for (const tid of tids.size > 1 ? [...tids].sort((a, b) => a - b) : []) {
      const label = `\u2003${comm} ${tid}`;
      choices.push([label, (context) => context.comm === comm && context.tid === tid]);
    }
  }
  return choices;
}

class Page {
  /** @param {View} view */
  constructor(view) {
    this.view = view;
    this.searchBox = /** @type {HTMLInputElement} */ (element("search"));
    this.flame = new FlameGraph(view);
    this.timeline = new Timeline(view, () => this.recount());
    this.table = new FunctionTable(view, (name) => {
      this.search(`"${name}"`);
      scrollTo(0, 0);
    });
    this.searchBox.oninput = () => this.search(this.searchBox.value);
    element("invert").onclick = () => this.invert();
    element("theme").onclick = () => {
      document.documentElement.classList.toggle("dark");
      this.draw();
    };
    addEventListener("resize", () => this.draw());
    addEventListener("keydown", (event) => this.press(event));
    this.offerChoices();
  }

  offerChoices() {
    const { view } = this;
    const { events, contexts, differential, exact } = view.description;
    const sampled = [...new Set(contexts.map(({ event }) => event))].sort((a, b) => a - b);
    /** @param {number} event */
    const label = (event) => (differential ? ["old", "new"][event] : events[event].name);
    /** @param {number} cpu @returns {[string, (context: PageContext) => boolean]} */
    const cpuChoice = (cpu) => [String(cpu), (context) => context.cpu === cpu];
    offer(
      "event",
      sampled.map((event) => [label(event), event]),
      (event) => {
        view.event = event;
        this.recount();
      },
      sampled.indexOf(view.event),
    );
    offer("task", taskChoices(contexts), (takes) => {
      view.takesTask = takes;
      this.recount();
    });
    offer(
      "cpu",
      [["all", () => true], ...view.cpus.filter((cpu) => cpu >= 0).map(cpuChoice)],
      (takes) => {
        view.takesCpu = takes;
        this.recount();
      },
    );
    element("event-label").textContent = differential ? "Widths from" : "Event";
    element("timeline-section").hidden = differential || exact;
    for (const id of ["task-choice", "cpu-choice"]) {
      element(id).hidden = differential;
    }
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const typing = event.target === this.searchBox || event.target instanceof HTMLSelectElement;
    if (event.key === "Escape") {
      this.search("");
      this.flame.zoomOut();
    } else if (!typing && event.key === "/") {
      event.preventDefault();
      this.searchBox.focus();
    } else if (!typing && event.key === "i" && !event.ctrlKey && !event.metaKey) {
      this.invert();
    }
  }

  /** @param {string} text */
  search(text) {
    this.searchBox.value = text;
    try {
      this.view.search(text);
    } catch {
      element("matched").textContent = "not a valid expression";
      return;
    }
    this.draw();
  }

  invert() {
    this.view.inverted = !this.view.inverted;
    this.flame.zoom = [];
    element("invert").setAttribute("aria-pressed", String(this.view.inverted));
    this.recount();
  }

  recount() {
    this.view.recount();
    this.draw();
  }

  draw() {
    const { tally, matches } = this.view;
    element("matched").textContent = matches
      ? `${percent(tally.share(tally.weightThrough(matches)))} matched`
      : "";
    this.table.draw();
    this.timeline.draw();
    this.flame.draw();
  }
}

/** @param {string[]} lines */
function showCaveats(lines) {
  element("caveats").replaceChildren(...lines.map((line) => create("li", line)));
}

async function start() {
  /** @type {Description} */
  const description = JSON.parse(element("description").textContent || "");
  document.title = `${description.title} – bareperf`;
  element("title").textContent = description.title;
  element("facts").textContent = description.facts.join(" · ");
  showCaveats(description.caveats);
  const numbers = await unpack(element("profile").textContent || "");
  const entries = new Entries(description, numbers);
  new Page(new View(description, entries, new CallTree(description, numbers))).draw();
  document.body.dataset.readyAfter = String(performance.now());
}

if (matchMedia("(prefers-color-scheme: dark)").matches) {
  document.documentElement.classList.add("dark");
}
start().catch((error) => showCaveats([`The page is damaged, or the browser too old: ${error}`]));
