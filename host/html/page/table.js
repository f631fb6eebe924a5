// The table of functions.

const TABLE_ROWS = 200;

class FunctionTable {
  /** @param {View} view @param {(name: string) => void} onChoose */
  constructor(view, onChoose) {
    this.view = view;
    this.onChoose = onChoose;
    this.sortedBy = 0;
  }

  /** @param {string} title @param {(id: number) => number} share @returns {Column} */
  static shareColumn(title, share) {
    return { title, share, text: (id) => percent(share(id)), order: share, style: () => "number" };
  }

  /** @returns {Column[]} */
  profileColumns() {
    const {
      tally,
      description: { exact },
    } = this.view;
    /** @param {number} id */
    const count = (id) => (exact ? tally.ownWeight[id] : tally.ownSamples[id]);
    return [
      FunctionTable.shareColumn("Self", (id) => tally.share(tally.ownWeight[id])),
      FunctionTable.shareColumn("Total", (id) => tally.share(tally.totalWeight[id])),
      {
        title: exact ? "Count" : "Samples",
        text: (id) => grouped(count(id)),
        order: count,
        style: () => "number",
      },
    ];
  }

  /**
   * All are parts of the old recording's total.
   * @returns {Column[]}
   */
  changeColumns() {
    const [before, after] = this.view.beforeAndAfter(this.view.tally, this.view.otherTally);
    /** @param {number} id */
    const change = (id) => before.share(after.ownWeight[id] - before.ownWeight[id]);
    /** @param {number} id */
    const trend = (id) => {
      if (this.view.withinNoise(before.own(id), after.own(id))) {
        return "";
      }
      return change(id) > 0 ? "grew" : "shrank";
    };
    return [
      {
        title: "Change",
        text: (id) => `${trend(id) ? "" : "~ "}${signedPercent(change(id))}`,
        order: (id) => Math.abs(change(id)),
        style: (id) => `number ${trend(id)}`,
      },
      FunctionTable.shareColumn("Old", (id) => before.share(before.ownWeight[id])),
      FunctionTable.shareColumn("New", (id) => before.share(after.ownWeight[id])),
    ];
  }

  /** @returns {Column[]} */
  columns() {
    const { functions, differential } = this.view.description;
    const images = [...new Set(functions.map(({ image }) => image))].sort();
    return [
      ...(differential ? this.changeColumns() : this.profileColumns()),
      {
        title: "Function",
        text: (id) => `${functions[id].name}${functions[id].inlined ? " (inlined)" : ""}`,
        order: (id) => -id,
        style: () => "name",
      },
      {
        title: "Image",
        text: (id) => functions[id].image,
        order: (id) => -images.indexOf(functions[id].image),
        style: () => "image",
      },
    ];
  }

  /** @param {Column} column @param {number} index */
  heading(column, index) {
    const cell = create("th", column.title, column.style(0).split(" ")[0]);
    if (index === this.sortedBy) {
      cell.setAttribute("aria-sort", "descending");
    }
    cell.onclick = () => {
      this.sortedBy = index;
      this.draw();
    };
    return cell;
  }

  /** @param {Column[]} columns @param {number} id */
  row(columns, id) {
    const { name, kind } = this.view.functionOf(id);
    const row = create("tr");
    row.style.setProperty("--bar", `var(--${kind === "idle" ? "plain" : kind})`);
    row.onclick = () => this.onChoose(name);
    for (const column of columns) {
      const cell = row.appendChild(create("td", column.text(id), column.style(id)));
      cell.title = column.text(id);
      cell.style.setProperty("--share", percent(column.share ? Math.min(1, column.share(id)) : 0));
    }
    return row;
  }

  draw() {
    const { description, tally, otherTally, matches } = this.view;
    const columns = this.columns();
    const { order } = columns[this.sortedBy];
    const ids = [...description.functions.keys()].filter(
      (id) =>
        description.functions[id].kind !== "task" &&
        (!matches || matches[id]) &&
        tally.totalWeight[id] + otherTally.totalWeight[id],
    );
    ids.sort((a, b) => order(b) - order(a) || tally.totalWeight[b] - tally.totalWeight[a]);
    element("function-count").textContent =
      `${ids.length > TABLE_ROWS ? `the first ${TABLE_ROWS} of ` : ""}${grouped(ids.length)}`;
    element("columns").replaceChildren(...columns.map((column, i) => this.heading(column, i)));
    element("functions").replaceChildren(
      ...ids.slice(0, TABLE_ROWS).map((id) => this.row(columns, id)),
    );
  }
}
