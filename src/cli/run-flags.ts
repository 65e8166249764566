import * as Flags from '@oclif/core/flags'
import {builtInKinds} from '../kinds/built-in'
import {IF_EXISTS_FLAGS, LAUNCH_FLAGS, shown} from './flags'

const {name, image, env, queue, label, set, files, nodes, gpus, cpu, memory, replicas: _, ...others} = LAUNCH_FLAGS
const inJob = {helpGroup: 'JOB'}

/** The flags of `run`: those that describe its job, and those of any launch. */
export const JOB_FLAGS = {
  image: shown(image, {summary: 'The image to run in', ...inJob}),
  nodes: shown(nodes, {summary: 'How many pods: 1 by default', ...inJob}),
  gpus: shown(gpus, inJob),
  'gpu-type': Flags.string({
    summary: "A model in the nodes' labels, such as h100, or LABEL=VALUE",
    helpValue: 'TYPE',
    ...inJob,
  }),
  accelerator: Flags.string({
    summary: 'What --gpus counts: nvidia.com/gpu by default',
    helpValue: 'RESOURCE',
    ...inJob,
  }),
  rdma: Flags.string({
    summary: "Network devices for each node, or none; by default the nodes' own",
    helpValue: 'RESOURCE=N',
    ...inJob,
  }),
  cpu: shown(cpu, inJob),
  memory: shown(memory, inJob),
  files: shown(files, {summary: 'Ship a folder, up to 16 MiB compressed, as the working folder', ...inJob}),
  entrypoint: Flags.string({
    summary: "The image's script that starts the command, or none; by default it is looked for",
    helpValue: 'PATH',
    ...inJob,
  }),
  setup: Flags.string({summary: 'Shell text to run in each pod before the command', helpValue: 'SCRIPT', ...inJob}),
  env: shown(env, {summary: 'Set a variable', ...inJob}),
  secret: Flags.string({
    summary: "Set a variable for each of a Secret's keys",
    helpValue: 'NAME',
    multiple: true,
    ...inJob,
  }),
  volume: Flags.string({
    summary: 'Mount a volume claim; add :ro for read-only',
    helpValue: 'CLAIM:PATH',
    multiple: true,
    ...inJob,
  }),
  'service-account': Flags.string({summary: 'The account that the pods run as', helpValue: 'NAME', ...inJob}),
  queue: shown(queue, inJob),
  name: shown(name, {summary: "The job's name; by default the script's, with a suffix", ...inJob}),
  label: shown(label, inJob),
  kind: {
    ...Flags.string({helpValue: 'KIND', ...inJob}),
    get summary(): string {
      const ids = builtInKinds().runIds.map((id) => (id === 'job' ? 'job (the default)' : id))
      return `${ids.slice(0, -1).join(', ')} or ${ids.at(-1)}`
    },
  },
  profile: Flags.string({summary: 'Take the settings of this profile in .trainctl.yaml', helpValue: 'NAME', ...inJob}),
  set: shown(set, inJob),
  'skip-launcher-check': Flags.boolean({summary: 'Run a command whose pods seem not to train as one group', ...inJob}),
  ...others,
  'files-path': shown(others['files-path'], inJob),
  'avoid-node': shown(others['avoid-node'], inJob),
  time: shown(others.time, inJob),
  wait: shown(others.wait, {summary: 'Wait for the end (the default); the exit code is the verdict'}),
  logs: shown(others.logs, {summary: "Stream every rank's log (the default)", allowNo: true}),
  ...IF_EXISTS_FLAGS,
}
