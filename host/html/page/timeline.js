// Draws each CPU's samples over time, and lets a range be dragged out.

const GUTTER = 56;
const AXIS_HEIGHT = 18;
const BAR_WIDTH = 3;
/** A bar's parts from the bottom up, as variables of style.css. */
const BAR_PARTS = ["match", "user", "kernel", "plain"];

class Timeline {
  /** @param {View} view @param {() => void} onSelect */
  constructor(view, onSelect) {
    this.view = view;
    this.canvas = element("timeline");
    this.laneHeight = Math.max(3, Math.min(40, Math.floor(128 / view.cpus.length)));
    this.bars = 0;
    this.counts = new Float64Array();
    /** @param {[number, number] | null} range */
    this.select = (range) => {
      view.range = range;
      onSelect();
    };
    this.canvas.onpointerdown = (event) => this.drag(event);
    element("clear-range").onclick = () => this.select(null);
  }

  get width() {
    return Math.max(1, this.canvas.clientWidth - GUTTER);
  }

  /** @param {number} x */
  timeAt(x) {
    return Math.min(Math.max((x - GUTTER) / this.width, 0), 1) * this.view.entries.duration;
  }

  /** @param {number} time */
  placeOf(time) {
    return GUTTER + (time / this.view.entries.duration) * this.width;
  }

  /**
   * A click without a drag selects the whole run.
   * @param {PointerEvent} start
   */
  drag(start) {
    const from = start.offsetX;
    /** @param {PointerEvent} event @returns {[number, number] | null} */
    const rangeTo = ({ offsetX }) =>
      Math.abs(offsetX - from) < BAR_WIDTH
        ? null
        : [this.timeAt(Math.min(from, offsetX)), this.timeAt(Math.max(from, offsetX))];
    this.canvas.setPointerCapture(start.pointerId);
    this.canvas.onpointermove = (event) => this.paint(rangeTo(event));
    this.canvas.onpointerup = (event) => {
      this.canvas.onpointermove = null;
      this.canvas.onpointerup = null;
      this.select(rangeTo(event));
    };
  }

  /** For each node, the part of a bar that its samples go to. */
  partsOfNodes() {
    const { tree, matches, description } = this.view;
    const partOfKind = { user: 1, kernel: 2, task: 3, idle: 3 };
    const own = description.functions.map(({ kind }, id) =>
      matches && matches[id] ? 0 : partOfKind[kind],
    );
    const parts = new Uint8Array(tree.count).fill(1);
    for (let node = 1; node < tree.count; node++) {
      parts[node] = parts[tree.parent[node]] && own[tree.id[node]];
    }
    return parts;
  }

  draw() {
    const { entries, tree, cpus, description } = this.view;
    const chosen = this.view.chosenContexts(this.view.event);
    const lanes = description.contexts.map(({ cpu }) => cpus.indexOf(cpu));
    const parts = this.partsOfNodes();
    const samplesInLane = entries.count / cpus.length;
    this.bars = Math.ceil(Math.min(this.width / BAR_WIDTH, Math.max(40, samplesInLane / 8)));
    this.counts = new Float64Array(cpus.length * this.bars * BAR_PARTS.length);
    for (let i = 0; i < entries.count; i++) {
      const context = entries.context[i];
      if (chosen[context]) {
        const bar = Math.min(this.bars - 1, ((entries.time[i] / entries.duration) * this.bars) | 0);
        const part = parts[tree.leafOfStack[entries.stack[i]]];
        this.counts[this.indexOf(lanes[context], bar) + part] += entries.weight[i];
      }
    }
    this.paint(this.view.range);
  }

  /** @param {number} lane @param {number} bar */
  indexOf(lane, bar) {
    return (lane * this.bars + bar) * BAR_PARTS.length;
  }

  /** @param {number} index */
  weightOfBar(index) {
    return this.counts.subarray(index, index + BAR_PARTS.length).reduce((sum, part) => sum + part);
  }

  /** The weight that fills a lane. A few bars are heavier, lest a spike flatten all the rest. */
  fullWeight() {
    const weights = new Float64Array(this.counts.length / BAR_PARTS.length)
      .map((_, bar) => this.weightOfBar(bar * BAR_PARTS.length))
      .filter(Boolean)
      .sort();
    return weights[Math.floor(weights.length * 0.95)] || 1;
  }

  /** @param {[number, number] | null} range */
  paint(range) {
    const height = this.view.cpus.length * this.laneHeight;
    const pen = startDrawing(this.canvas, height + AXIS_HEIGHT);
    pen.font = "11px system-ui, sans-serif";
    this.paintLanes(pen);
    this.paintAxis(pen, height);
    element("clear-range").hidden = !range;
    element("range").textContent = range
      ? range.map((time) => timeText(time * this.view.description.secondsPerTick)).join(" to ")
      : "drag to select a range";
    if (range) {
      const [left, right] = range.map((time) => this.placeOf(time));
      pen.strokeStyle = themed("accent");
      pen.fillStyle = themed("card");
      pen.globalAlpha = 0.7;
      pen.fillRect(GUTTER, 0, left - GUTTER, height);
      pen.fillRect(right, 0, this.width, height);
      pen.globalAlpha = 1;
      pen.strokeRect(left, 0.5, right - left, height);
    }
  }

  /** @param {CanvasRenderingContext2D} pen */
  paintLanes(pen) {
    const colours = BAR_PARTS.map(themed);
    const room = this.laneHeight * 0.9;
    const full = this.fullWeight();
    const labelEvery = Math.ceil(12 / this.laneHeight);
    this.view.cpus.forEach((cpu, lane) => {
      const bottom = (lane + 1) * this.laneHeight;
      pen.fillStyle = themed("page");
      pen.fillRect(GUTTER, bottom - room, this.width, room);
      pen.fillStyle = themed("faint");
      if (lane % labelEvery === 0) {
        pen.fillText(cpu < 0 ? "all CPUs" : `CPU ${cpu}`, 0, Math.max(6, bottom - room / 2));
      }
      for (let bar = 0; bar < this.bars; bar++) {
        const [left, right] = [bar, bar + 1].map((at) => Math.round((at * this.width) / this.bars));
        const index = this.indexOf(lane, bar);
        const scale = room / Math.max(full, this.weightOfBar(index));
        let top = bottom;
        colours.forEach((colour, part) => {
          const height = this.counts[index + part] * scale;
          top -= height;
          pen.fillStyle = colour;
          pen.fillRect(GUTTER + left, top, right - left, height);
        });
      }
    });
  }

  /** @param {CanvasRenderingContext2D} pen @param {number} top */
  paintAxis(pen, top) {
    const { secondsPerTick } = this.view.description;
    const seconds = this.view.entries.duration * secondsPerTick;
    const least = (seconds * 90) / this.width;
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find((factor) => factor * power >= least) || 10);
    pen.fillStyle = themed("faint");
    for (let tick = 0; tick * step <= seconds - least / 2; tick++) {
      const x = Math.round(this.placeOf((tick * step) / secondsPerTick));
      pen.fillRect(x, top, 1, 5);
      pen.fillText(timeText(tick * step), x + 4, top + AXIS_HEIGHT - 6);
    }
  }
}
