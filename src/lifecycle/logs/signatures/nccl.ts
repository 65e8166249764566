import {OTHER_NODE, type Signature} from './signature'

const FABRIC =
  'No rank shows an error of its own, so the fabric is the suspect. Run it again, and tell an administrator.'

/** NCCL, with InfiniBand and EFA under it. */
// biome-ignore format: one row per signature
export const NCCL: Signature[] = [
  {id: 'ib-port-down', pattern: /NET\/IB.{0,60}async (fatal )?event.{0,20}(port error|device fatal|local catastrophic|link)|IBV_EVENT_(PORT_ERR|DEVICE_FATAL)|mlx5.{0,40}[Ll]ink down/, example: 'NCCL WARN NET/IB : mlx5_3:1 Got async event : port error', meaning: 'lost its InfiniBand link', advice: OTHER_NODE, failure: 'infrastructure', node: 'likely', explains: true},
  {id: 'ib-memlock', pattern: /ibv_(reg_mr\w{0,8}|create_(cq|qp)) failed|RLIMIT_MEMLOCK|Unable to register memory/, example: 'NCCL WARN Call to ibv_reg_mr_iova2 failed with error Cannot allocate memory', meaning: 'could not register memory for RDMA', advice: "The limit on locked memory is too low. Add the capability IPC_LOCK, or have the node's memlock limit raised.", failure: 'unknown', explains: true},
  {id: 'ib-setup', pattern: /ibv_(modify_qp|open_device|query_(port|gid|device)|alloc_pd) failed|NET\/OFI.{0,80}(Couldn't open|initialization failed|No eligible providers|Unable to find a protocol)/, example: 'NCCL WARN Call to ibv_modify_qp failed with error No such device', meaning: 'could not set up its RDMA network', advice: "Check the pod's RDMA resources and NCCL's settings for them. If other nodes work, report this one.", failure: 'unknown', explains: true},
  {id: 'nccl-interface', pattern: /Bootstrap ?: no socket interface found|no usable listening interface|Unable to find (an )?address for: /, example: 'NCCL WARN Bootstrap : no socket interface found', meaning: 'found no network interface to use', advice: 'Set NCCL_SOCKET_IFNAME and GLOO_SOCKET_IFNAME to an interface of the pod, such as eth0.', explains: true},
  {id: 'nccl-usage', pattern: /ncclInvalid(Usage|Argument)/, example: 'ncclInvalidUsage: This usually reflects invalid usage of NCCL library.', advice: 'Set NCCL_DEBUG=INFO to see what NCCL objects to.', isSymptom: true},
  {id: 'ib-transfer', pattern: /NET\/IB ?: Got completion (from peer|with error)|IBV_WC_[A-Z_]{1,30}ERR/, example: 'NET/IB : Got completion from peer 192.0.2.7<54862> with status=12 opcode=0 len=0 vendor err 129 (Recv)', blame: 'peer-lost', meaning: 'lost a peer over InfiniBand', advice: FABRIC, failure: 'infrastructure', explains: true},
  {id: 'efa-transfer', pattern: /NET\/OFI.{0,80}(completed with error|Unresponsive receiver|Unreachable remote)/, example: 'NCCL WARN NET/OFI Request 0x7f completed with error. RC: 103. Error: 4126 (Unresponsive receiver)', blame: 'peer-lost', meaning: 'lost a peer over the EFA network', advice: FABRIC, failure: 'infrastructure', explains: true},
]
