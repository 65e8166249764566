import {byCase, OTHER_NODE, type Signature} from './signature'

const FABRIC =
  'No rank shows an error of its own, so the fabric is the suspect. Run it again, and tell an administrator.'

/** Only a transfer that got no answer points to the fabric. Other errors come from the job's buffers and settings too. */
const ifUnanswered = (pattern: RegExp): Signature['details'] =>
  byCase(() => [[pattern, {}]], {advice: 'Set NCCL_DEBUG=INFO to see what failed first.', failure: 'unknown'})

// biome-ignore format: one row per case
const OF_REGISTRATION = byCase(() => [
  [/Cannot allocate memory|RLIMIT_MEMLOCK|RC: -12\b/, "The limit on locked memory is too low. Add the capability IPC_LOCK, or have the node's memlock limit raised."],
  [/ibv_reg_mr\w{0,8} failed.{0,20}(Bad address|Invalid argument)/, 'The node may lack GPUDirect RDMA (nvidia-peermem). NCCL_NET_GDR_LEVEL=LOC does without it.'],
])

/** NCCL, with InfiniBand and EFA under it. */
// biome-ignore format: one row per signature
export const nccl = (): Signature[] => [
  {id: 'ib-port-down', pattern: /NET\/IB ?: (\S{1,40} )?(Got (non-fatal )?async (error )?event|async fatal event) ?: (port error|local catastrophic error)/, example: 'NCCL WARN NET/IB : mlx5_3:1 Got async event : port error', meaning: 'lost its InfiniBand link', advice: OTHER_NODE, failure: 'infrastructure', node: 'likely', explains: true, bringsOn: ['nccl-error', 'ib-transfer', 'collective-timeout', 'peer-lost']},
  {id: 'nccl-imex', pattern: /MNNVL \(cliqueSize \d{1,6}\) is available but not (working|supported)/, example: 'NCCL WARN MNNVL (cliqueSize 8) is available but not working on this system. Check the IMEX channel configuration (/dev/nvidia-caps-imex-channels).', meaning: 'has no IMEX channel for NVLink between nodes', advice: "Give the pods a claim on a ComputeDomain's channel. NCCL_MNNVL_ENABLE=0 does without NVLink between nodes.", failure: 'unknown', explains: true, bringsOn: ['nccl-error', 'cuda-error'], isPlain: true},
  {id: 'ib-memlock', pattern: /ibv_(reg_mr\w{0,8}|create_(cq|qp)) failed|RLIMIT_MEMLOCK|Unable to register memory/, example: 'NCCL WARN Call to ibv_reg_mr_iova2 failed with error Cannot allocate memory', meaning: 'could not register memory for RDMA', failure: 'unknown', explains: true, details: OF_REGISTRATION},
  {id: 'ib-setup', pattern: /ibv_(modify_qp|open_device|query_(port|gid|device)|alloc_pd) failed|NET\/OFI.{0,80}(Couldn't open|initialization failed|No eligible providers|Unable to find a protocol)/, example: 'NCCL WARN Call to ibv_modify_qp failed with error No such device', meaning: 'could not set up its RDMA network', advice: "Check the pod's RDMA resources and NCCL's settings for them. If other nodes work, report this one.", failure: 'unknown', explains: true},
  {id: 'nccl-interface', pattern: /Bootstrap ?: no socket interface found|no usable listening interface|Unable to find (an )?address for: /, example: 'NCCL WARN Bootstrap : no socket interface found', meaning: 'found no network interface to use', advice: 'Set NCCL_SOCKET_IFNAME and GLOO_SOCKET_IFNAME to an interface of the pod, such as eth0.', explains: true},
  {id: 'nccl-usage', pattern: /ncclInvalid(Usage|Argument)/, example: 'ncclInvalidUsage: This usually reflects invalid usage of NCCL library.', advice: 'Set NCCL_DEBUG=INFO to see what NCCL objects to.', isSymptom: true},
  {id: 'ib-transfer', pattern: /NET\/IB(\/GIN)? ?: Got completion (from peer|with error)/, example: 'NET/IB : Got completion from peer 192.0.2.7<54862> with status=12 opcode=0 len=0 vendor err 129 (Recv)', blame: 'peer-lost', meaning: 'lost a peer over InfiniBand', advice: FABRIC, failure: 'infrastructure', explains: true, details: ifUnanswered(/with (error |status=)(12\b|IBV_WC_RETRY_EXC_ERR)/)},
  {id: 'efa-transfer', pattern: /NET\/OFI Request \S{1,40} completed with error/, example: 'NCCL WARN NET/OFI Request 0x7f completed with error. RC: 103. Error: 4126 (Unresponsive receiver)', blame: 'peer-lost', meaning: 'lost a peer over the EFA network', advice: FABRIC, failure: 'infrastructure', explains: true, details: ifUnanswered(/RC: (103|110|113)\b|Unresponsive receiver|Unreachable remote/)},
]

/** Advice to turn on NCCL's own lines is of no use to someone whose log has them. */
export function givenNcclLines(signature: Signature, log: {text: string}[]): Signature {
  const isOn = signature.advice?.includes('NCCL_DEBUG') && log.some(({text}) => / NCCL (INFO|WARN) /.test(text))
  return isOn ? {...signature, advice: 'The first "NCCL WARN" line of any rank says what NCCL failed at.'} : signature
}
