// Draws the flame graph, root first, and zooms it.

const ROW_HEIGHT = 20;
const NARROWEST_BOX = 0.5;
const LABEL_PADDING = 4;

class FlameGraph {
  /** @param {View} view */
  constructor(view) {
    this.view = view;
    this.canvas = element("flame");
    this.window = element("flame-window");
    /**
     * The functions that lead to the frame that fills the width.
     * @type {number[]}
     */
    this.zoom = [];
    /**
     * By depth.
     * @type {Box[][]}
     */
    this.rows = [];
    this.zoomDepth = 0;
    this.window.onscroll = () => this.paint();
    this.canvas.onmousemove = (event) => this.hover(event);
    this.canvas.onmouseleave = () => showTooltip([]);
    this.canvas.onclick = (event) => this.zoomTo(this.boxAt(event));
    element("clear-zoom").onclick = () => this.zoomOut();
  }

  /** @param {Box | undefined} box */
  zoomTo(box) {
    if (box) {
      this.zoom = [];
      for (let step = box; step.parent; step = step.parent) {
        this.zoom.unshift(step.frame.id);
      }
      this.draw();
    }
  }

  zoomOut() {
    this.zoom = [];
    this.draw();
  }

  /** @param {MouseEvent} event */
  boxAt({ offsetX, offsetY }) {
    const row = this.rows[Math.floor((offsetY + this.window.scrollTop) / ROW_HEIGHT)] || [];
    return row.find((box) => offsetX >= box.left && offsetX < box.left + box.width);
  }

  /** @param {MouseEvent} event */
  hover(event) {
    const box = this.boxAt(event);
    this.canvas.style.cursor = box ? "pointer" : "";
    showTooltip(box ? this.view.describe(box.frame) : [], event.clientX, event.clientY);
  }

  /** Follows the zoom as far as the chosen samples still have that path. */
  layOutZoom() {
    const width = this.canvas.clientWidth;
    /** @type {Box} */
    let box = { frame: this.view.root, parent: null, depth: 0, left: 0, width };
    this.rows = [[box]];
    for (const id of this.zoom) {
      const frame = box.frame.children().find((child) => child.id === id);
      if (!frame) {
        break;
      }
      box = { frame, parent: box, depth: box.depth + 1, left: 0, width };
      this.rows.push([box]);
    }
    return box;
  }

  /** @param {Box} parent @param {Box[]} row */
  static layOutChildren(parent, row) {
    let left = parent.left;
    for (const frame of parent.frame.children()) {
      const width = (parent.width * frame.weight) / parent.frame.weight;
      if (width >= NARROWEST_BOX) {
        row.push({ frame, parent, depth: parent.depth + 1, left, width });
      }
      left += width;
    }
  }

  draw() {
    const top = this.layOutZoom();
    this.zoomDepth = top.depth;
    for (let above = [top]; above.length;) {
      /** @type {Box[]} */
      const row = [];
      above.forEach((parent) => FlameGraph.layOutChildren(parent, row));
      this.rows.push(row);
      above = row;
    }
    this.rows.pop();
    const name = top.depth ? `${this.view.functionOf(top.frame.id).name}: ` : "";
    const size = this.view.description.exact
      ? this.view.amountText(top.frame)
      : counted(top.frame.samples, "sample");
    element("zoom").textContent = `${name}${size}`;
    element("clear-zoom").hidden = !top.depth;
    element("flame-extent").style.height = `${this.rows.length * ROW_HEIGHT}px`;
    if (this.canvas.clientWidth === top.width) {
      this.paint();
    } else {
      // A scroll bar came or went. The rows are as many at either width, or nearly.
      this.rescale(this.canvas.clientWidth / top.width);
    }
  }

  /** @param {number} factor */
  rescale(factor) {
    for (const box of this.rows.flat()) {
      box.left *= factor;
      box.width *= factor;
    }
    this.paint();
  }

  /** Only the rows in view: a canvas as high as a deep stack would be too large. */
  paint() {
    const { scrollTop } = this.window;
    const height = Math.min(this.window.clientHeight, this.rows.length * ROW_HEIGHT);
    const pen = startDrawing(this.canvas, height);
    const palette = new Palette(this.view);
    const ink = themed("text");
    pen.font = "11px ui-monospace, monospace";
    const letterWidth = pen.measureText("m").width;
    const inView = this.rows.slice(scrollTop / ROW_HEIGHT, (scrollTop + height) / ROW_HEIGHT + 1);
    for (const { frame, depth, left, width } of inView.flat()) {
      const y = depth * ROW_HEIGHT - scrollTop;
      const unmatched = this.view.matches && !this.view.matches[frame.id];
      pen.globalAlpha = unmatched || depth < this.zoomDepth ? 0.5 : 1;
      pen.fillStyle = palette.colourOf(frame);
      pen.fillRect(left, y, width > 2 ? width - 1 : width, ROW_HEIGHT - 1);
      const letters = Math.floor((width - 2 * LABEL_PADDING) / letterWidth);
      if (letters >= 3) {
        const { name } = this.view.functionOf(frame.id);
        const label = name.length > letters ? `${name.slice(0, letters - 1)}…` : name;
        pen.fillStyle = ink;
        pen.fillText(label, left + LABEL_PADDING, y + ROW_HEIGHT / 2);
      }
    }
    element("legend").replaceChildren(
      ...palette.legend().flatMap(([label, colour]) => {
        const swatch = create("i");
        swatch.style.background = colour;
        return [swatch, label];
      }),
    );
  }
}
