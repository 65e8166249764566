import type {Signature} from './signature'

/** What keeps mpirun from starting any process. It prints these in a box of prose, with no word such as "error". */
// biome-ignore format: one row per signature
export const mpi = (): Signature[] => [
  {id: 'mpi-slots', pattern: /not enough slots available in the system|All nodes which are allocated for this job are already filled|Requested more processes \(\d{1,6}\) than there are available slots/, example: 'There are not enough slots available in the system to satisfy the 16', meaning: 'asked mpirun for more processes than the workers have slots', advice: 'Lower -np, or add workers or slots (slotsPerWorker).', isPlain: true},
  {id: 'mpi-root', pattern: /has detected an attempt to run as root/, example: 'mpirun has detected an attempt to run as root.', meaning: 'may not run mpirun as root', advice: 'Add --allow-run-as-root, or run as another user.', isPlain: true},
  {id: 'mpi-program', pattern: /was unable to (find the specified executable|launch the specified application)|HYDU_create_process.{0,80}execvp error/, example: 'mpirun was unable to find the specified executable file, and therefore', meaning: 'could not start its program on the workers', advice: "Check that the workers' image has the program, at the same path.", isPlain: true},
]
