// SPDX-License-Identifier: Apache-2.0
// A flame graph with callers above the functions that they call. html_flame.h describes its data.

const FLAME_ROW_PX = 19;
// Narrower boxes are drawn only after zooming in.
const FLAME_MIN_SHARE = 0.001;

class FlameGraph {
  constructor(section, data) {
    const names = data.names.map(escapeControls);
    this.root = { name: "all", parent: null, depth: 0, children: [] };
    this.nodes = [this.root];
    for (const [parentNumber, name, ...joules] of data.nodes) {
      const parent = this.nodes[parentNumber];
      const node = { name: names[name], parent, depth: parent.depth + 1, children: [], joules };
      parent.children.push(node);
      this.nodes.push(node);
    }
    this.area = byId("flame-boxes");
    this.status = byId("flame-status");
    this.search = byId("flame-search");
    this.search.oninput = () => this.draw();
    this.area.onkeydown = (event) => this.onKey(event);
    this.area.onmouseleave = () => this.describe(this.current);
    byId("flame-reset").onclick = () => this.zoomTo(this.root);
    section.hidden = false;
  }

  // `rail` is an index into each node's joules.
  showRail(rail, totalJoules) {
    for (const node of this.nodes) node.energy = node.joules?.[rail] ?? totalJoules ?? 0;
    for (const node of this.nodes) node.children.sort((a, b) => b.energy - a.energy);
    this.zoomed = this.current = this.root;
    this.draw();
  }

  matches(node) {
    const wanted = this.search.value.toLowerCase();
    return wanted !== "" && node !== this.root && node.name.toLowerCase().includes(wanted);
  }

  // Counts a recursive function once.
  matchingEnergy(node) {
    if (this.matches(node)) return node.energy;
    return node.children.reduce((sum, child) => sum + this.matchingEnergy(child), 0);
  }

  energyText(joules) {
    return `${amount(joules, "J")} (${percent(joules / (this.root.energy || 1))})`;
  }

  label(node) {
    return `${node.name}: ${this.energyText(node.energy)}`;
  }

  describe(node) {
    this.status.textContent = this.label(node);
  }

  // The same name always gets the same warm colour. Names in brackets are not functions.
  color(node) {
    if (node.depth < 2 || node.name.startsWith("[")) return "var(--rule)";
    let hash = 0;
    for (const character of node.name) hash = (hash * 31 + character.codePointAt(0)) % 9973;
    return `hsl(${12 + (hash % 36)} 85% var(--flame-light))`;
  }

  addBox(node, left, width) {
    const box = element("button", {
      className: this.matches(node) ? "match" : node.depth < this.zoomed.depth ? "caller" : "",
      tabIndex: -1,
      title: this.label(node),
      ariaLabel: this.label(node),
      onclick: () => this.zoomTo(node, true),
      onfocus: () => this.select(node),
      onmouseenter: () => this.describe(node),
    }, width > 0.015 ? node.name : "");
    box.style.cssText = `left: ${100 * left}%; width: ${100 * width}%; ` +
      `top: ${node.depth * FLAME_ROW_PX}px; --fill: ${this.color(node)}`;
    this.boxes.set(node, box);
    (this.levels[node.depth] ??= []).push(node);
  }

  addSubtree(node, left, width) {
    this.addBox(node, left, width);
    for (const child of node.children) {
      const share = child.energy / this.zoomed.energy;
      if (!(share >= FLAME_MIN_SHARE)) break;
      this.addSubtree(child, left, share);
      left += share;
    }
  }

  draw() {
    this.boxes = new Map();
    this.levels = [];
    for (let node = this.zoomed.parent; node; node = node.parent) this.addBox(node, 0, 1);
    this.addSubtree(this.zoomed, 0, 1);
    this.area.replaceChildren(...this.levels.flat().map((node) => this.boxes.get(node)));
    this.area.style.height = `${this.levels.length * FLAME_ROW_PX}px`;
    this.select(this.boxes.has(this.current) ? this.current : this.zoomed);
    byId("flame-matches").textContent =
      this.search.value && `Matches: ${this.energyText(this.matchingEnergy(this.root))}`;
  }

  // Only the selected box is a tab stop.
  select(node) {
    if (this.boxes.has(this.current)) this.boxes.get(this.current).tabIndex = -1;
    this.current = node;
    this.boxes.get(node).tabIndex = 0;
    this.describe(node);
  }

  zoomTo(node, takeFocus = false) {
    this.zoomed = this.current = node;
    this.draw();
    if (takeFocus) this.boxes.get(node).focus();
  }

  onKey(event) {
    const node = this.current;
    const level = this.levels[node.depth];
    const targets = new Map([
      ["ArrowUp", node.parent],
      ["ArrowDown", node.children.find((child) => this.boxes.has(child))],
      ["ArrowLeft", level[level.indexOf(node) - 1]],
      ["ArrowRight", level[level.indexOf(node) + 1]],
    ]);
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key === "Escape") this.zoomTo(this.root, true);
    else if (targets.has(event.key)) this.boxes.get(targets.get(event.key))?.focus();
    else return;
    event.preventDefault();
  }
}
