// What is run in a container to list its processes, and how its answer is read. It only reads, and needs only `sh`.
import {oneLine} from '../../base/phrases'
import type {Frame, PodSample, ProcessSample} from '../../snapshot/samples'

/**
 * Takes the path of py-spy, then the processes to dump. With neither it only lists. Of an environment it prints only what
 * numbers a rank. Splitting a file into words starts programs, so `grep` picks the files that are worth it.
 */
export const PROCESS_SCRIPT = String.raw`
spy=$1; [ $# = 0 ] || shift
words() { if command -v tr >/dev/null; then tr '\0\n' '\n ' <"$1"; else while IFS= read -r -d '' w; do printf '%s\n' "$w"; done <"$1"; fi; }
echo "self $$"
yama=/proc/sys/kernel/yama/ptrace_scope; [ -r $yama ] && read -r scope <$yama && echo "yama $scope"
command -v "$spy" >/dev/null && echo "spy"
read -r group </proc/self/cgroup
holding() { if command -v grep >/dev/null; then grep -lsE "$1" /proc/[0-9]*/$2; else echo /proc/[0-9]*/$2; fi; }
telling="$(holding 'torch|accelerate|deepspeed|resource_tracker|compile_worker|wandb|/ray/|multiprocessing-fork' cmdline) $(holding "RANK|HOSTNAME=$HOSTNAME" environ)"
tells() { case $telling in *"$1"*) ;; *) return 1;; esac; }
for p in /proc/[0-9]*; do
  read -r stat <"$p/stat" || continue
  read -r theirs <"$p/cgroup"; [ "$theirs" = "$group" ] || continue
  printf 'stat %s\n' "$stat"
  wchan=; read -r wchan <"$p/wchan"; echo "wchan $wchan"
  [ "$spy" ] && while read -r key value; do [ "$key" = voluntary_ctxt_switches: ] && echo "switches $value"; done <"$p/status"
  tells "$p/cmdline" && words "$p/cmdline" | while IFS= read -r w; do
    case $w in
      */torchrun|torchrun|torch.distributed.run|torch.distributed.launch|*/accelerate|*/deepspeed|deepspeed.launcher.*) echo "role launcher";;
      *multiprocessing.resource_tracker*|*compile_worker*|*wandb*service*|*/wandb-core|*/ray/dashboard/*|*/ray/autoscaler/*|*/ray/_private/log_monitor.py) echo "role aide";;
      --multiprocessing-fork) echo "role spawned";;
    esac
  done
  tells "$p/environ" && words "$p/environ" | while IFS= read -r w; do
    case $w in
      RANK=*|LOCAL_RANK=*|OMPI_COMM_WORLD_RANK=*|OMPI_COMM_WORLD_LOCAL_RANK=*|PMI_RANK=*|MPI_LOCALRANKID=*) printf 'env %s\n' "$w";;
      "HOSTNAME=$HOSTNAME") echo "here";;
    esac
  done
done 2>/dev/null
limit=; command -v timeout >/dev/null && limit="timeout 5"
for pid in "$@"; do echo "dump $pid"; $limit "$spy" dump --pid "$pid" --nonblocking --json 2>&1; echo; done
`

const LONGEST_REFUSAL = 1000

export function readProcessSample(output: string): PodSample {
  const [listing = '', ...dumps] = output.split(/^dump (?=\d+$)/m)
  const [head = '', ...blocks] = listing.split(/^(?=stat \d+ \()/m)
  const all = blocks.flatMap((block) => processIn(block) ?? [])
  const own = familyOf(
    all,
    all.filter(({pid}) => pid === numberAfter('self ', head)),
  )
  const others = all.filter((each) => !own.has(each))
  // With the node's processes in view, the pod's are told by their host name.
  const here = familyOf(
    others,
    others.filter(({isHere}) => isHere),
  )
  const processes = here.size > 0 && others.some(({pid, isHere}) => pid === 1 && !isHere) ? [...here] : others
  const sample: PodSample = {processes, hasPySpy: /^spy$/m.test(head), ptraceScope: numberAfter('yama ', head)}
  for (const dump of dumps) {
    const process = processes.find(({pid}) => pid === Number.parseInt(dump, 10))
    const text = dump.slice(dump.indexOf('\n') + 1)
    const stack = stackIn(text)
    if (process && stack) process.stack = stack
    // Some versions of py-spy give the reason only under "Caused by".
    else sample.refusal ??= oneLine(text, LONGEST_REFUSAL)
  }
  return sample
}

/** These processes and all below them. */
export function familyOf(all: ProcessSample[], roots: ProcessSample[]): Set<ProcessSample> {
  const found = new Set(roots)
  for (const {pid} of found) for (const each of all) if (each.parent === pid) found.add(each)
  return found
}

function processIn(block: string): ProcessSample | undefined {
  const [, pid, name = '', rest = ''] = /^stat (\d+) \((.*)\) (.*)/.exec(block) ?? []
  if (!pid) return undefined
  const fields = rest.split(' ')
  const waitChannel = /^wchan (\w+)/m.exec(block)?.[1]
  return {
    pid: Number(pid),
    parent: Number(fields[1]),
    name,
    state: fields[0] ?? '',
    waitChannel: waitChannel === '0' ? undefined : waitChannel,
    switches: numberAfter('switches ', block),
    role: /^role (\w+)/m.exec(block)?.[1],
    globalRank: numberAfter('env (?:OMPI_COMM_WORLD_|PMI_)RANK=', block) ?? numberAfter('env RANK=', block),
    localRank: numberAfter('env (?:(?:OMPI_COMM_WORLD_)?LOCAL_RANK|MPI_LOCALRANKID)=', block),
    isHere: /^here$/m.test(block),
  }
}

function numberAfter(start: string, text: string): number | undefined {
  const digits = new RegExp(`^${start}(\\d+)$`, 'm').exec(text)?.[1]
  return digits === undefined ? undefined : Number(digits)
}

interface Thread {
  pid: number
  os_thread_id?: number
  thread_name?: string
  frames: {name: string; filename: string; short_filename?: string; line: number}[]
}

function stackIn(text: string): Frame[] | undefined {
  try {
    const threads: Thread[] = JSON.parse(text.slice(text.search(/^\[/m)))
    const main =
      threads.find((each) => each.os_thread_id === each.pid || each.thread_name === 'MainThread') ?? threads.at(-1)
    const frames = main?.frames.map(({name, filename, short_filename: short, line}) => ({
      name: String(name),
      file: String(filename),
      shortFile: String(short ?? filename),
      line,
    }))
    return frames?.length ? frames : undefined
  } catch {
    return undefined
  }
}
