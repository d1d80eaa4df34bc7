/** The path of the loadable library for this platform. Throws if the package holds none. */
export function getLoadablePath(): string;

/** Adds the recsys_* functions to a connection, such as one from better-sqlite3. */
export function load(db: { loadExtension(path: string): unknown }): void;
