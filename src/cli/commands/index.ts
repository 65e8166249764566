/** A command is loaded only when it is asked for. Help lists them in this order. */
const LOADERS = {
  run: async () => (await import('./run')).Run,
  submit: async () => (await import('./submit')).Submit,
  validate: async () => (await import('./validate')).Validate,
  capacity: async () => (await import('./capacity')).Capacity,
  watch: async () => (await import('./watch')).Watch,
  logs: async () => (await import('./logs')).Logs,
  describe: async () => (await import('./describe')).Describe,
  list: async () => (await import('./list')).List,
  history: async () => (await import('./history')).History,
  stacks: async () => (await import('./stacks')).Stacks,
  top: async () => (await import('./top')).Top,
  shell: async () => (await import('./shell')).Shell,
  exec: async () => (await import('./exec')).Exec,
  cp: async () => (await import('./cp')).Cp,
  'port-forward': async () => (await import('./port-forward')).PortForward,
  recreate: async () => (await import('./recreate')).Recreate,
  suspend: async () => (await import('./suspend')).Suspend,
  resume: async () => (await import('./suspend')).Resume,
  delete: async () => (await import('./delete')).Delete,
  completion: async () => (await import('./completion')).Completion,
}

type CommandId = keyof typeof LOADERS
type Commands = {[Id in CommandId]: Awaited<ReturnType<(typeof LOADERS)[Id]>>}

export const COMMAND_IDS = Object.keys(LOADERS) as CommandId[]

export interface NamedCommand {
  id: string
  command: Commands[CommandId]
}

export async function allCommands(): Promise<Commands> {
  return Object.fromEntries(await Promise.all(COMMAND_IDS.map(async (id) => [id, await LOADERS[id]()])))
}

/** Finds a command by its name or an alias. */
export async function commandNamed(word: string): Promise<NamedCommand | undefined> {
  for (const id of COMMAND_IDS) if (id === word) return {id, command: await LOADERS[id]()}
  const [id, command] = Object.entries(await allCommands()).find(([, {aliases}]) => aliases.includes(word)) ?? []
  return id && command ? {id, command} : undefined
}
