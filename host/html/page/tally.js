// Adds the chosen samples up, by call path and by function.

class Tally {
  /**
   * @param {Entries} entries @param {CallTree} tree @param {number} functionCount
   * @param {boolean[]} chosen for each context @param {[number, number] | null} range
   */
  constructor(entries, tree, functionCount, chosen, range) {
    this.tree = tree;
    this.weight = new Float64Array(tree.count);
    this.samples = new Float64Array(tree.count);
    this.ownWeight = new Float64Array(functionCount);
    this.ownSamples = new Float64Array(functionCount);
    this.totalWeight = new Float64Array(functionCount);
    this.addEntries(entries, chosen, range || [0, Infinity]);
    this.addToCallers();
    this.addTotals();
  }

  /** @param {Entries} entries @param {boolean[]} chosen @param {[number, number]} range */
  addEntries(entries, chosen, [from, to]) {
    for (let i = 0; i < entries.count && entries.time[i] <= to; i++) {
      if (chosen[entries.context[i]] && entries.time[i] >= from) {
        const leaf = this.tree.leafOfStack[entries.stack[i]];
        this.weight[leaf] += entries.weight[i];
        this.samples[leaf] += entries.samples[i];
        this.ownWeight[this.tree.id[leaf]] += entries.weight[i];
        this.ownSamples[this.tree.id[leaf]] += entries.samples[i];
      }
    }
  }

  addToCallers() {
    const { weight, samples, tree } = this;
    for (let node = tree.count - 1; node > 0; node--) {
      weight[tree.parent[node]] += weight[node];
      samples[tree.parent[node]] += samples[node];
    }
  }

  /** A function that calls itself counts once. */
  addTotals() {
    const { id, end, count } = this.tree;
    const countedUntil = new Int32Array(this.totalWeight.length);
    for (let node = 1; node < count; node++) {
      if (node >= countedUntil[id[node]]) {
        this.totalWeight[id[node]] += this.weight[node];
        countedUntil[id[node]] = end[node];
      }
    }
  }

  /** @param {number} id @returns {Amount} */
  own(id) {
    return { weight: this.ownWeight[id], samples: this.ownSamples[id] };
  }

  /** @param {number} weight */
  share(weight) {
    return this.weight[0] ? weight / this.weight[0] : 0;
  }

  /**
   * The weight of the paths that pass through any of these functions.
   * @param {boolean[]} chosen
   */
  weightThrough(chosen) {
    const { id, end, count } = this.tree;
    let sum = 0;
    for (let node = 1; node < count;) {
      if (chosen[id[node]]) {
        sum += this.weight[node];
        node = end[node];
      } else {
        node++;
      }
    }
    return sum;
  }
}
