// The colour of each frame.

const HUES = { user: 28, kernel: 208, grew: 4, shrank: 214 };

class Palette {
  /** @param {View} view */
  constructor(view) {
    this.view = view;
    this.saturation = Number(themed("frame-saturation"));
    this.lightness = Number(themed("frame-lightness"));
    this.plain = themed("plain");
    this.match = themed("match");
  }

  /** @param {number} hue */
  tint(hue, shade = 0, opacity = 1) {
    return `hsl(${hue} ${this.saturation}% ${this.lightness + shade}% / ${opacity})`;
  }

  /** @param {Frame} frame */
  colourOf(frame) {
    if (this.view.matches && this.view.matches[frame.id]) {
      return this.match;
    }
    return this.view.description.differential ? this.byChange(frame) : this.byName(frame);
  }

  /**
   * A function has one colour wherever it stands, and in every recording.
   * @param {Frame} frame
   */
  byName(frame) {
    const { name, kind, inlined } = this.view.functionOf(frame.id);
    if (kind === "task" || kind === "idle") {
      return this.plain;
    }
    let hash = 0;
    for (let i = 0; i < name.length; i++) {
      hash = Math.imul(hash ^ name.charCodeAt(i), 0x9e3779b1) >>> 0;
    }
    const hue = HUES[kind] + (hash >>> 27) - 16;
    return this.tint(hue, ((hash >>> 24) & 7) - 4, inlined ? 0.6 : 1);
  }

  /**
   * Strongest for a path that is new, or gone.
   * @param {Frame} frame
   */
  byChange(frame) {
    const [before, after] = this.view.beforeAndAfter(frame.weight, frame.other.weight);
    if (this.view.withinNoise(frame, frame.other)) {
      return this.plain;
    }
    const change = Math.abs(after - before) / Math.max(before, after);
    return this.tint(after > before ? HUES.grew : HUES.shrank, -3, 0.35 + 0.65 * change);
  }

  legend() {
    return this.view.description.differential
      ? [
          ["grew", this.tint(HUES.grew)],
          ["shrank", this.tint(HUES.shrank)],
          ["within noise", this.plain],
        ]
      : [
          ["user", this.tint(HUES.user)],
          ["kernel", this.tint(HUES.kernel)],
        ];
  }
}
