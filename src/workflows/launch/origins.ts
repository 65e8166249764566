import {dirname} from 'node:path'
import {atMost} from '../../cluster/parallel'
import type {RunOrigin} from '../../contract/run'
import type {Sighting} from '../../history/record'
import type {KubeObject} from '../../kubernetes/objects'
import {isKind, SECRET} from '../../kubernetes/resources'
import {assess} from '../../lifecycle/assess'
import type {LiveJob} from '../../observe/inspect'
import {askGit} from '../../store/git-state'
import {readSummary} from '../../store/history'
import type {Draft} from '../../submission/draft'
import type {Overrides} from '../../submission/overrides'
import {isMadeByTrainctl} from '../../submission/ownership'
import {readableRuns} from '../find/runs'
import type {Session} from '../session/session'
import {type JobPlan, ownedObjectsOf, type PlanOptions} from './plan/plan'

const GIT_MS = 250

/** Starts to ask git now, and returns what records each job of this command once it is made. */
export function recordingOrigins(
  session: Session,
  draft: Draft,
  {files, overrides}: Pick<PlanOptions, 'files' | 'overrides'>,
): (plan: JobPlan, job: LiveJob) => void {
  const {history} = session
  if (!history.isOn) return () => undefined
  const [first] = draft.jobs
  const file = first?.locate().file
  // A copy of a job runs the code that the job had, whatever the folder holds now.
  const folder = files?.folder ?? (file ? dirname(file) : first?.original ? undefined : '.')
  const git = folder === undefined ? undefined : askGit(folder, history.ended)
  const learn = (objects: KubeObject[]): void => {
    for (const each of objects) if (isKind(each, SECRET)) history.masker.learnSecret(each as object)
  }
  return (plan, {kind, job}) => {
    const sighting = async (): Promise<Sighting> => {
      learn([...draft.companions.map(({object}) => object), ...plan.carried.filter((each) => !isMadeByTrainctl(each))])
      await atMost(GIT_MS, git?.done ?? Promise.resolve())
      const {commit = null, dirty = null} = git?.state ?? inherited(session, plan.draft.original) ?? {}
      const snapshot = {
        job,
        parts: [],
        pods: [],
        deletedPods: [],
        leftovers: [],
        events: [],
        context: [],
        logs: {},
        sources: {},
      }
      return {
        assessment: assess(snapshot, kind, (await session.cluster()).now()),
        origin: {overrides: flagsOf(overrides), commit, dirty},
        owned: ownedObjectsOf(plan).filter((each) => !isKind(each, SECRET) || !isMadeByTrainctl(each)),
      }
    }
    void history.record(sighting())
  }
}

function inherited(session: Session, original: KubeObject | undefined): RunOrigin | undefined {
  const run = readableRuns(session).find(({uid}) => uid === original?.metadata.uid)
  return run && readSummary(run)?.run
}

function flagsOf({command, avoidNode, ...others}: Overrides = {}): string[] {
  const flags = Object.entries({...others, 'avoid-node': avoidNode}).flatMap(([name, values]) =>
    [values ?? []].flat().map((value) => `--${name} ${value}`),
  )
  return command ? [...flags, `-- ${command.join(' ')}`] : flags
}
