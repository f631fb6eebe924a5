// The two trees that the flame graph shows. Only frames wide enough to be drawn are worked out.

/**
 * From a task down to the sampled functions.
 * @implements {Frame}
 */
class CalleeFrame {
  /** @param {Tally} tally @param {Tally} otherTally @param {number} node */
  constructor(tally, otherTally, node) {
    this.tally = tally;
    this.otherTally = otherTally;
    this.node = node;
    this.id = tally.tree.id[node];
    this.weight = tally.weight[node];
    this.samples = tally.samples[node];
    this.other = { weight: otherTally.weight[node], samples: otherTally.samples[node] };
  }

  children() {
    const { end } = this.tally.tree;
    const frames = [];
    for (let child = this.node + 1; child < end[this.node]; child = end[child]) {
      if (this.tally.weight[child]) {
        frames.push(new CalleeFrame(this.tally, this.otherTally, child));
      }
    }
    return frames;
  }
}

/** The ends of the paths that have samples, with what each has of its own. */
class Leaves {
  /** @param {Tally} tally @param {Tally} otherTally */
  constructor(tally, otherTally) {
    this.tree = tally.tree;
    this.nodes = this.tree.leafOfStack
      .slice()
      .sort()
      .filter((node, i, all) => node !== all[i - 1]);
    this.weight = this.own(tally.weight);
    this.samples = this.own(tally.samples);
    this.otherWeight = this.own(otherTally.weight);
    this.otherSamples = this.own(otherTally.samples);
  }

  /** @param {Float64Array} totals */
  own(totals) {
    const { end } = this.tree;
    const values = new Float64Array(this.nodes.length);
    this.nodes.forEach((node, leaf) => {
      values[leaf] = totals[node];
      for (let child = node + 1; child < end[node]; child = end[child]) {
        values[leaf] -= totals[child];
      }
    });
    return values;
  }
}

/**
 * From the sampled functions up to their callers.
 * @implements {Frame}
 */
class CallerFrame {
  /** @param {Leaves} leaves @param {number} id */
  constructor(leaves, id) {
    this.leaves = leaves;
    this.id = id;
    this.weight = 0;
    this.samples = 0;
    this.other = { weight: 0, samples: 0 };
    /**
     * Pairs of a leaf and the next node on its way to the root.
     * @type {number[]}
     */
    this.ways = [];
    /** @type {CallerFrame[] | null} */
    this.callers = null;
  }

  /** @param {Tally} tally @param {Tally} otherTally */
  static root(tally, otherTally) {
    const root = new CallerFrame(new Leaves(tally, otherTally), EVERYTHING);
    root.leaves.nodes.forEach((node, leaf) => root.add(leaf, node));
    return root;
  }

  /** @param {number} leaf @param {number} next */
  add(leaf, next) {
    this.weight += this.leaves.weight[leaf];
    this.samples += this.leaves.samples[leaf];
    this.other.weight += this.leaves.otherWeight[leaf];
    this.other.samples += this.leaves.otherSamples[leaf];
    if (next) {
      this.ways.push(leaf, next);
    }
  }

  children() {
    if (!this.callers) {
      this.callers = this.findCallers();
      this.ways = [];
    }
    return this.callers;
  }

  findCallers() {
    const { id, parent } = this.leaves.tree;
    /** @type {Map<number, CallerFrame>} */
    const callers = new Map();
    for (let i = 0; i < this.ways.length; i += 2) {
      const node = this.ways[i + 1];
      let caller = callers.get(id[node]);
      if (!caller) {
        caller = new CallerFrame(this.leaves, id[node]);
        callers.set(id[node], caller);
      }
      caller.add(this.ways[i], parent[node]);
    }
    return [...callers.values()].filter(({ weight }) => weight).sort((a, b) => b.weight - a.weight);
  }
}
