// What host/html/page.c writes, and what the scripts pass to each other.

type FunctionKind = "user" | "kernel" | "task" | "idle";

interface PageFunction {
  name: string;
  image: string;
  kind: FunctionKind;
  inlined: boolean;
}
interface PageEvent {
  name: string;
  clock: boolean;
}
interface PageContext {
  event: number;
  comm: string;
  tid: number;
  cpu: number;
}

interface Description {
  title: string;
  facts: string[];
  caveats: string[];
  /** The two events are the old and the new recording. */
  differential: boolean;
  /** Every event was counted, so samples and their times mean nothing. */
  exact: boolean;
  noiseDeviations: number;
  firstEvent: number;
  events: PageEvent[];
  contexts: PageContext[];
  /** By rising name. */
  functions: PageFunction[];
  entries: number;
  stacks: number;
  nodes: number;
  secondsPerTick: number;
}

interface Amount {
  weight: number;
  samples: number;
}

/** A box of the flame graph. `other` is what it has in the other recording of a comparison. */
interface Frame extends Amount {
  id: number;
  other: Amount;
  children(): Frame[];
}

interface Box {
  frame: Frame;
  parent: Box | null;
  depth: number;
  left: number;
  width: number;
}

interface Column {
  title: string;
  text(id: number): string;
  order(id: number): number;
  style(id: number): string;
  share?(id: number): number;
}
