// The decoded slices of a picture or a volume. A plane is { width, height, layers, overlay }.
class Stack {
  static async of(pixels) {
    const stack = Object.assign(new Stack(), pixels, { kept: {} });
    const layers = pixels.levels.length;
    for (const [axis, slices] of Object.entries(pixels.slices)) {
      const decoding = Object.entries(slices).map(async ([index, urls]) => {
        const pictures = await Promise.all(urls.map((url, place) => decoded(url, pixels.colour && !place ? 3 : 1)));
        const codes = pictures.map((picture) => picture.codes);
        return [Number(index), { ...pictures[0], layers: codes.slice(0, layers), overlay: codes[layers] }];
      });
      stack.kept[axis] = new Map(await Promise.all(decoding));
    }
    return stack;
  }

  // The axes that run down and across the plane.
  static axesOf(axis) {
    return [0, 1, 2].filter((other) => other !== axis);
  }

  indices(axis) {
    return this.whole === null ? [...this.kept[axis].keys()] : [...Array(this.shape[axis]).keys()];
  }

  nearest(axis, index) {
    return this.indices(axis).reduce((best, own) => (Math.abs(own - index) < Math.abs(best - index) ? own : best));
  }

  // Where the page has a whole stack, the other planes are cut from it.
  plane(axis, index) {
    if (this.kept[axis].has(index)) return this.kept[axis].get(index);
    const [down, across] = Stack.axesOf(axis);
    const [rows, columns] = Stack.axesOf(this.whole);
    const [width, height] = [this.shape[across], this.shape[down]];
    const blank = () => new Uint8Array(width * height);
    const plane = { width, height, layers: this.levels.map(blank), overlay: blank() };
    const at = [index, index, index];
    for (at[down] = 0; at[down] < height; at[down]++) {
      for (at[across] = 0; at[across] < width; at[across]++) {
        const slice = this.kept[this.whole].get(at[this.whole]);
        const [from, to] = [at[rows] * slice.width + at[columns], at[down] * width + at[across]];
        for (let layer = 0; layer < slice.layers.length; layer++) plane.layers[layer][to] = slice.layers[layer][from];
        if (slice.overlay) plane.overlay[to] = slice.overlay[from];
      }
    }
    return plane;
  }

  painted(plane, layer, [low, high], withMap) {
    const grey = Uint8ClampedArray.from(this.levels[layer], (value) => (255 * (value - low)) / (high - low));
    const picture = new ImageData(plane.width, plane.height);
    const [codes, rgba] = [plane.layers[layer], picture.data];
    for (let pixel = 0; pixel < plane.width * plane.height; pixel++) {
      const heat = withMap && plane.overlay ? plane.overlay[pixel] >> 1 : 0;
      const opacity = Math.min(0.3, heat / 50);
      for (let colour = 0; colour < 3; colour++) {
        const value = grey[codes[this.colour ? 3 * pixel + colour : pixel]];
        rgba[4 * pixel + colour] = heat ? value + opacity * (HEAT[heat][colour] - value) : value;
      }
      rgba[4 * pixel + 3] = 255;
    }
    const canvas = new OffscreenCanvas(plane.width, plane.height);
    canvas.getContext("2d").putImageData(picture, 0, 0);
    return canvas;
  }
}

const HEAT = Array.from({ length: 32 }, (_, step) => {
  const place = (step / 31) * (DATA.heat.length - 1);
  const [below, above] = [DATA.heat[Math.floor(place)], DATA.heat[Math.ceil(place)]];
  return below.map((value, colour) => value + (place % 1) * (above[colour] - value));
});

// The edges between the mask and what lies outside it, in the plane's pixels.
function outlineOf({ width, height, overlay }) {
  const path = new Path2D();
  const inside = (x, y) => x >= 0 && y >= 0 && x < width && y < height && overlay[y * width + x] & 1;
  for (let y = 0; y <= height; y++) {
    for (let x = 0; x <= width; x++) {
      if (!inside(x, y) !== !inside(x - 1, y)) path.rect(x, y, 0, 1);
      if (!inside(x, y) !== !inside(x, y - 1)) path.rect(x, y, 1, 0);
    }
  }
  return path;
}
