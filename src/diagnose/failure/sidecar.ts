import {formatDuration} from '../../base/duration'
import {listOf} from '../../base/phrases'
import {latest, parseTime} from '../../base/time'
import {hintOf} from '../../contract/hints'
import type {Container} from '../../kube/api/objects'
import {containerNamed} from '../../kube/api/pods'
import {commandOf} from '../pod-fields'
import {placeOf, rankNames} from '../pod-wording'
import {isActive, runningContainers} from '../ranks'
import {type Diagnosis, diagnosis, type Situation} from '../situation'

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
    const exit = rank.status?.state?.terminated
    const isOver = exit && (exit.exitCode === 0 || rank.pod.spec?.restartPolicy === 'Never')
    const sidecars = isOver ? runningContainers(rank) : []
    return exit && sidecars.length > 0 ? [{rank, exit, sidecars}] : []
  })
  const [first] = held
  if (!first) return []
  const {rank, exit, sidecars} = first
  // Another container of the job's own may simply have more to do, such as an upload.
  const staysOn = (name: string): boolean => isInjected(name) || isEndless(name, containerNamed(rank.pod, name))
  const endless = sidecars.find(staysOn)
  const isTraining = trainers.some(({status}) => status?.state?.running)
  if (isTraining && !endless) return []
  // One that is still at work may stop the rest when it is done. So may an owner of another kind, as Argo does.
  const isForGood = !isTraining && !kind.ownsAnything && sidecars.every(staysOn)
  const since = latest(held.map((each) => parseTime(each.exit.finishedAt)))
  const sidecar = endless ?? listOf(sidecars)
  const outcome = exit.exitCode === 0 ? 'finished' : `exited ${exit.exitCode}`
  // Such a container is as likely the controller's own, as Argo's `wait` is, and nothing in the manifest can move it.
  const isMeantToEnd = !endless && written.size === 0
  const advice = isMeantToEnd
    ? 'It may be saving results, or be stuck.'
    : `Make it a native sidecar (an init container with restartPolicy: Always), or ${isInjected(sidecar) ? 'turn off injection for this job' : 'have it exit when training does'}.`
  return [
    diagnosis('sidecar-blocks-completion', {
      headline: `training ${outcome}, and container ${sidecar} keeps ${rankNames(held)} running`,
      message: `Container ${rank.container} of ${rankNames(held)} ${outcome}${since ? `${/\d$/.test(outcome) ? ',' : ''} ${formatDuration(now - since)} ago` : ''}, but ${isInjected(sidecar) ? 'the injected ' : ''}container ${sidecar} still runs. A pod ends only when all its containers have, and the job waits for that.`,
      hint: hintOf(
        `${advice} To see what it is doing:`,
        kubectl('logs', rank.pod.metadata.name, '-c', endless ?? sidecars[0] ?? '', '--tail', '20'),
      ),
      ...(!isForGood && {severity: 'warning', outlook: 'uncertain'}),
      ...placeOf(rank, endless ?? sidecars[0]),
      since,
      consequence: exit.exitCode !== 0,
    }),
  ]
}

function isEndless(name: string, container: Container | undefined): boolean {
  return SERVES.test(name) || NEVER_ENDS.test(commandOf(container).join(' '))
}
