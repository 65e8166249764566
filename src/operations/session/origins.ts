import {existsSync} from 'node:fs'
import {dirname} from 'node:path'
import {atMost} from '../../base/parallel'
import type {RunOrigin} from '../../contract/history'
import {assess} from '../../diagnose/assess'
import type {Overrides} from '../../draft/overrides'
import {isMadeByTrainctl} from '../../draft/ownership'
import type {RunUpdate} from '../../history/record'
import {readSummary} from '../../history/store'
import type {KubeObject} from '../../kube/api/objects'
import {isKind, SECRET} from '../../kube/api/resources'
import {askGit} from '../../local/git'
import {bareSnapshot} from '../../snapshot/snapshot'
import type {Created, Submitting} from './events'
import {readableRuns} from './recall'
import type {Session} from './session'

const GIT_MS = 250

/** Knows where the jobs of one submission come from. It starts to ask git at once, so the answer is there in time. */
export class Origins {
  private readonly git: ReturnType<typeof askGit> | undefined

  constructor(
    private readonly session: Session,
    private readonly submitting: Submitting,
    ended: AbortSignal,
  ) {
    const folder = codeFolderOf(submitting)
    this.git = folder === undefined ? undefined : askGit(folder, ended)
  }

  async updateOf({kind, job, original, owned, carried}: Created): Promise<RunUpdate> {
    const {session, git} = this
    const {draft, overrides} = this.submitting
    const given = [...draft.companions.map(({object}) => object), ...carried.filter((each) => !isMadeByTrainctl(each))]
    for (const each of given) if (isKind(each, SECRET)) session.secrets.masker.learnSecret(each as object)
    await atMost(GIT_MS, git?.done ?? Promise.resolve())
    const {commit = null, dirty = null} = git?.state ?? inherited(session, original) ?? {}
    return {
      assessment: assess(bareSnapshot(job), kind, (await session.cluster()).now()),
      origin: {overrides: flagsOf(overrides), commit, dirty},
      owned: owned.filter((each) => !isKind(each, SECRET) || !isMadeByTrainctl(each)),
    }
  }
}

function codeFolderOf({draft, files}: Submitting): string | undefined {
  // Files that come from the history are in no folder.
  if (files && existsSync(files.folder)) return files.folder
  const [first] = draft.jobs
  const file = first?.locate().file
  if (file) return dirname(file)
  // A copy of a job runs the code that the job had, whatever the folder holds now.
  return first?.original ? undefined : '.'
}

function inherited(session: Session, original: KubeObject | undefined): RunOrigin | undefined {
  const run = readableRuns(session).get(original?.metadata.uid ?? '')
  return run && readSummary(run)?.run
}

function flagsOf({command, avoidNode, ...others}: Overrides = {}): string[] {
  const flags = Object.entries({...others, 'avoid-node': avoidNode}).flatMap(([name, values]) =>
    [values ?? []].flat().map((value) => `--${name} ${value}`),
  )
  return command ? [...flags, `-- ${command.join(' ')}`] : flags
}
