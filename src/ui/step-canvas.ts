import {Writable} from 'node:stream'
import type {Screen} from './terminal'

/** Where listr2 draws a step. It takes over the streams that it is given, so it gets a stand-in for the real one. */
export class StepCanvas {
  private hasFrame = false
  private isAway = false

  constructor(private readonly screen: Screen) {}

  open(): NodeJS.WriteStream {
    const {stream} = this.screen
    const relay = new Writable({
      write: (chunk, _, done) => {
        this.hasFrame ||= chunk.includes('\n')
        if (!this.isAway) stream.write(chunk)
        done()
      },
    })
    return Object.assign(relay, {
      isTTY: true,
      columns: stream.columns || 80,
      rows: stream.rows || 24,
    }) as NodeJS.WriteStream
  }

  close(): void {
    this.hasFrame = false
  }

  /** Wipes the step's line and shows the cursor, for a program that may prompt. */
  stepAway(): void {
    if (this.hasFrame) this.screen.write('\x1b[1A\x1b[2K\r\x1b[?25h')
    this.isAway = true
  }

  /** The next frame erases the line above it, so that must be a blank one and not the prompt's last. */
  comeBack(): void {
    if (this.hasFrame) this.screen.write('\n')
    this.isAway = false
  }
}
