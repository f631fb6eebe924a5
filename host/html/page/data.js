// Unpacks the profile. host/html/page.h describes the encoding.

/** The id of the frame at the root, which is no function. */
const EVERYTHING = -1;

class Numbers {
  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.bytes = bytes;
    this.position = 0;
  }

  next() {
    let byte = this.bytes[this.position++];
    let value = byte & 127;
    for (let scale = 128; byte > 127; scale *= 128) {
      byte = this.bytes[this.position++];
      value += (byte & 127) * scale;
    }
    return value;
  }
}

/** @param {string} base64 */
async function unpack(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) {
    bytes[i] = text.charCodeAt(i);
  }
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Numbers(new Uint8Array(await new Response(stream).arrayBuffer()));
}

/** The samples, in order of time. */
class Entries {
  /** @param {Description} description @param {Numbers} numbers */
  constructor(description, numbers) {
    this.count = description.entries;
    this.context = new Uint32Array(this.count);
    this.stack = new Uint32Array(this.count);
    this.time = new Float64Array(this.count);
    this.samples = new Float64Array(this.count);
    this.weight = new Float64Array(this.count);
    let time = 0;
    for (let i = 0; i < this.count; i++) {
      this.context[i] = numbers.next();
      this.stack[i] = numbers.next();
      time += numbers.next();
      this.time[i] = time;
      this.samples[i] = numbers.next();
      this.weight[i] = numbers.next();
    }
    this.duration = Math.max(time, 1);
  }
}

/** Every call path. Node 0 is the root, and what a node calls follows it, up to its `end`. */
class CallTree {
  /** @param {Description} description @param {Numbers} numbers */
  constructor(description, numbers) {
    this.count = description.nodes + 1;
    this.id = new Int32Array(this.count);
    this.parent = new Int32Array(this.count);
    this.end = new Int32Array(this.count);
    this.leafOfStack = new Int32Array(description.stacks);
    this.id[0] = EVERYTHING;
    let node = 0;
    let next = 1;
    for (let i = 0; i < description.stacks; i++) {
      const stack = numbers.next();
      for (let left = numbers.next(); left > 0; left--) {
        this.end[node] = next;
        node = this.parent[node];
      }
      for (let entered = numbers.next(); entered > 0; entered--) {
        this.id[next] = numbers.next();
        this.parent[next] = node;
        node = next++;
      }
      this.leafOfStack[stack] = node;
    }
    for (; node > 0; node = this.parent[node]) {
      this.end[node] = next;
    }
    this.end[0] = next;
  }
}
