// The profiler's shapes. docs/profiler.md explains each field.

export interface Span {
  tool: string;
  seq: number;
  invokedAt: number;
  settledAt: number;
  wallMs: number;
  blockingMs: number;
  gapSincePrevCallMs: number | null;
  queueDelayMs: number | null;
  fetchMs: number | null;
  server: Record<string, number> | null;
  inputBytes: number;
  resultBytes: number;
  contentTypes: Record<string, number>;
  imageBytes: number;
  estTokens: number;
  tokenMethod: string;
  repeated: boolean;
  schemaValid: boolean | null;
  frameDrops: number | null;
  memoryDeltaBytes: number | null;
  isError: boolean;
  error: string | null;
  synthetic: boolean;
}

export interface Totals {
  calls: number;
  errors: number;
  wallMs: number;
  blockingMs: number;
  resultBytes: number;
  estTokens: number;
  hostGapMs: number;
}

/** One registration of a tool, in the ledger. */
export interface Entry {
  tool: string;
  at: number;
  schemaBytes: number;
  error: string | null;
}

export interface Ledger {
  attachedAt: number;
  hostFoundAt: number | null;
  hostLocation: string | null;
  firstRegistrationAt: number | null;
  registrationLagMs: number | null;
  registeredTools: string[];
  registrations: Entry[];
  firstCallAt: number | null;
  lastSettledAt: number | null;
  totals: Totals;
}

/** What outlives a document. `lot` decides once whether the session is sampled. */
export interface Session {
  version: 1;
  id: string;
  startedAt: number;
  lot: number;
  nextSeq: number;
  ledger: Ledger;
  spans: Span[];
}

export interface Options {
  buffer: number;
  relay: boolean;
  standIn: boolean;
  overlay?: boolean;
  capture?: boolean;
  synthetic?: boolean;
  beacon?: { url: string; sample?: number };
  budgets?: Record<string, number>;
}

export interface Tool {
  name: string;
  description?: string;
  inputSchema?: any;
  execute?: any;
}

/** What an earlier draft's `provideContext` takes. */
export interface Context {
  tools?: Tool[];
}

/** What a part is given. */
export interface Core {
  options: Options;
  session: Session;
  /** Add it to this document's clock to get the session's. */
  offset: number;
  /** When this document got a host. */
  hostAt: number | null;
  /** Calls in flight, with their input. */
  running: Map<Span, unknown>;
  unsent: Set<Span>;
  /** Other tabs' spans, moved onto this session's clock. */
  remote: Map<string, Span>;
  /** Aborted by `detach`. */
  signal: AbortSignal;
  api: any;
  /** Have the session stored and shown, and the span sent, shortly. */
  changed(span?: Span): void;
}

/** What a part may give back. */
export interface Hooks {
  begin?(span: Span, tool: Tool, input: unknown): void;
  settle?(span: Span): void;
  /** Bring the spans up to date: they are about to be read. */
  collect?(): void;
  publish?(spans: Span[]): void;
  /** The job of the API method that loads this part. */
  run?(...args: any[]): any;
}

declare global {
  var attachProfiler: ((options?: Partial<Options>) => any) & {
    parts: Record<string, (core: Core) => Hooks>;
  };
}
