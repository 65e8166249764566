import {hintOf} from '../../../../contract/hints'
import type {Container} from '../../../../kubernetes/objects'
import {containerNamed} from '../../../../kubernetes/pods'
import {formatDuration} from '../../../../text/duration'
import {listOf} from '../../../../text/phrases'
import {latest, parseTime} from '../../../../text/time'
import {isActive, runningContainers} from '../../../ranks'
import {type Diagnosis, diagnosis, type Situation} from '../../../situation'
import {placeOf, rankNames} from '../wording'

const SERVES =
  /proxy|sidecar|envoy|istio|linkerd|mesh|agent|daprd|exporter|shipper|fluent|logg(er|ing)|metrics|monitor|tensorboard|nginx/
const NEVER_ENDS = /sleep (inf|\d{4})|while (true|:)|tail -[fF]/

export function sidecarBlocksCompletion(situation: Situation): Diagnosis[] {
  const {ranks, kind, snapshot, now, kubectl} = situation
  const written = new Set(
    kind.templates(snapshot.job).flatMap(({template}) => template.spec?.containers?.map(({name}) => name) ?? []),
  )
  const isInjected = (name: string): boolean => written.size > 0 && !written.has(name)
  const trainers = ranks.filter((rank) => isActive(rank) && !rank.helper)
  const held = trainers.flatMap((rank) => {
    const run = rank.status?.state?.terminated
    const isOver = run && (run.exitCode === 0 || rank.pod.spec?.restartPolicy === 'Never')
    const sidecars = isOver ? runningContainers(rank) : []
    return run && sidecars.length > 0 ? [{rank, run, sidecars}] : []
  })
  const [first] = held
  if (!first) return []
  const {rank, run, sidecars} = first
  // Another container of the job's own may simply have more to do, such as an upload.
  const endless = sidecars.find((name) => isInjected(name) || isEndless(name, containerNamed(rank.pod, name)))
  const isTraining = trainers.some(({status}) => status?.state?.running)
  if (isTraining && !endless) return []
  const since = latest(held.map((each) => parseTime(each.run.finishedAt)))
  const sidecar = endless ?? listOf(sidecars)
  const outcome = run.exitCode === 0 ? 'finished' : `exited ${run.exitCode}`
  return [
    diagnosis('sidecar-blocks-completion', {
      headline: `training ${outcome}, and container ${sidecar} keeps ${rankNames(held)} running`,
      message: `Container ${rank.container} of ${rankNames(held)} ${outcome}${since ? `${/\d$/.test(outcome) ? ',' : ''} ${formatDuration(now - since)} ago` : ''}, but ${isInjected(sidecar) ? 'the injected ' : ''}container ${sidecar} still runs. A pod ends only when all its containers have, and the job waits for that.`,
      hint: hintOf(
        `Make it a native sidecar (an init container with restartPolicy: Always), or ${isInjected(sidecar) ? 'turn off injection for this job' : 'have it exit when training does'}. To see what it is doing:`,
        kubectl('logs', rank.pod.metadata.name, '-c', endless ?? sidecars[0] ?? '', '--tail', '20'),
      ),
      ...((!endless || isTraining) && {severity: 'warning', outlook: 'uncertain'}),
      ...placeOf(rank, endless ?? sidecars[0]),
      since,
      consequence: run.exitCode !== 0,
    }),
  ]
}

function isEndless(name: string, container: Container | undefined): boolean {
  return SERVES.test(name) || NEVER_ENDS.test([...(container?.command ?? []), ...(container?.args ?? [])].join(' '))
}
