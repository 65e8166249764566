export interface LogLine {
  /** RFC 3339, as the node wrote it. */
  time: string
  /** Without its line feed. It may hold any control character. */
  text: string
}
