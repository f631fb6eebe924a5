// What the reader has chosen, and the figures that follow from it.

/** @type {PageFunction} */
const ROOT_FUNCTION = { name: "all", image: "", kind: "task", inlined: false };

class View {
  /** @param {Description} description @param {Entries} entries @param {CallTree} tree */
  constructor(description, entries, tree) {
    this.description = description;
    this.entries = entries;
    this.tree = tree;
    this.cpus = [...new Set(description.contexts.map(({ cpu }) => cpu))].sort((a, b) => a - b);
    this.event = description.firstEvent;
    /** @type {(context: PageContext) => boolean} */
    this.takesTask = () => true;
    /** @type {(context: PageContext) => boolean} */
    this.takesCpu = () => true;
    /**
     * In ticks.
     * @type {[number, number] | null}
     */
    this.range = null;
    this.inverted = false;
    /**
     * For each function, while there is a search.
     * @type {boolean[] | null}
     */
    this.matches = null;
    this.tally = this.tallyOf(this.event);
    /** Of the other recording in a comparison; else the same. */
    this.otherTally = this.tallyOfOther();
    this.root = this.makeRoot();
  }

  /** @param {number} event */
  chosenContexts(event) {
    return this.description.contexts.map(
      (context) => context.event === event && this.takesTask(context) && this.takesCpu(context),
    );
  }

  /** @param {number} event */
  tallyOf(event) {
    const { entries, tree, range } = this;
    const { functions } = this.description;
    return new Tally(entries, tree, functions.length, this.chosenContexts(event), range);
  }

  /** @returns {Tally} */
  tallyOfOther() {
    return this.description.differential ? this.tallyOf(1 - this.event) : this.tally;
  }

  /** @returns {Frame} */
  makeRoot() {
    return this.inverted
      ? CallerFrame.root(this.tally, this.otherTally)
      : new CalleeFrame(this.tally, this.otherTally, 0);
  }

  recount() {
    this.tally = this.tallyOf(this.event);
    this.otherTally = this.tallyOfOther();
    this.root = this.makeRoot();
  }

  /** Plain text matches a part of a name in either case, and "text" a whole name. */
  search(/** @type {string} */ text) {
    const inner = text.slice(1, -1);
    const expression = /^\/.+\/$/.test(text) && new RegExp(inner, "i");
    const whole = /^".+"$/.test(text);
    const lower = text.toLowerCase();
    this.matches = !text
      ? null
      : this.description.functions.map(({ name }) => {
          if (expression) {
            return expression.test(name);
          }
          return whole ? name === inner : name.toLowerCase().includes(lower);
        });
  }

  /** @param {number} id */
  functionOf(id) {
    return id === EVERYTHING ? ROOT_FUNCTION : this.description.functions[id];
  }

  /** @template T @param {T} shown @param {T} other @returns {[T, T]} */
  beforeAndAfter(shown, other) {
    return this.event ? [other, shown] : [shown, other];
  }

  /**
   * The rule of host/diff/comparison.c.
   * @param {Amount} a
   * @param {Amount} b
   */
  withinNoise(a, b) {
    const variance = a.weight ** 2 / (a.samples || 1) + b.weight ** 2 / (b.samples || 1);
    return (a.weight - b.weight) ** 2 <= this.description.noiseDeviations ** 2 * variance;
  }

  /** @param {Amount} amount */
  amountText({ weight, samples }) {
    const { name, clock } = this.description.events[this.event];
    const size = clock ? timeText(weight / 1e9) : `${grouped(weight)} ${name}`;
    return this.description.exact ? size : `${counted(samples, "sample")} · ${size}`;
  }

  /**
   * The lines of a tooltip.
   * @param {Frame} frame
   */
  describe(frame) {
    const { name, image, inlined } = this.functionOf(frame.id);
    const lines = [name, `${inlined ? "inlined, in " : ""}${image}`].filter((line) => line);
    if (!this.description.differential) {
      return [...lines, `${percent(this.tally.share(frame.weight))} · ${this.amountText(frame)}`];
    }
    const [before, after] = this.beforeAndAfter(/** @type {Amount} */ (frame), frame.other);
    const change = before.weight ? signedPercent(after.weight / before.weight - 1) : "new";
    return [
      ...lines,
      `old: ${this.amountText(before)}`,
      `new: ${this.amountText(after)}`,
      `${change}${this.withinNoise(before, after) ? ", within sampling noise" : ""}`,
    ];
  }
}
