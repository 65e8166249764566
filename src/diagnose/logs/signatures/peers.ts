import {byCase, type Signature} from './signature'

// biome-ignore format: one row per case
const OF_SSH = byCase(() => [
  [/\bgit@|remote repository/, 'Give the pod a key that the Git host accepts, or clone over HTTPS.'],
])

// biome-ignore format: one row per case
const OF_PORT = byCase(() => [
  [/torch[./]distributed|server socket/, 'Two processes use one port. Start one launcher in each pod, and with hostNetwork choose another MASTER_PORT.'],
], {advice: 'Two processes use one port. Open it from one rank of each pod only, or choose another.'})

/** The rendezvous, DNS and ssh, and what a rank says when a peer fails. */
// biome-ignore format: one row per signature
export const peers = (): Signature[] => [
  {id: 'ssh-denied', pattern: /Permission denied \((publickey|password)|Host key verification failed|UNPROTECTED PRIVATE KEY FILE|Bad owner or permissions on \S{1,200}ssh/, example: 'root@train-worker-1.train: Permission denied (publickey,password).', meaning: 'had its ssh login refused', advice: "Check the user and sshAuthMountPath, and set StrictModes no in the workers' sshd_config. Their logs say why.", explains: true, details: OF_SSH},
  {id: 'port-in-use', pattern: /EADDRINUSE|[Aa]ddress already in use/, example: 'torch.distributed.DistNetworkError: The server socket has failed to listen on any local network address. code: -98, name: EADDRINUSE', details: OF_PORT},
  {id: 'rendezvous-unset', pattern: /environment variable (RANK|WORLD_SIZE|MASTER_ADDR|MASTER_PORT) expected, but not set/, example: 'ValueError: Error initializing torch.distributed using env:// rendezvous: environment variable RANK expected, but not set', advice: 'Start the script with torchrun, or set that variable.'},
  {id: 'stopped', pattern: /SignalException|^KeyboardInterrupt\b|Received (\d{1,2}|Signals\.\w{1,10}) death signal|Signal 15 \(SIGTERM\) received/, example: 'torch.distributed.elastic.multiprocessing.api.SignalException: Process 1 got signal: 15', blame: 'stopped'},
  {id: 'peer-name', pattern: /Name or service not known|Temporary failure in name resolution|ssh: Could not resolve hostname|nslookup: can't resolve|server can't find|Name does not resolve/, example: '[c10d] The IPv6 network addresses of (train-master-0, 23456) cannot be retrieved (gai error: -2 - Name or service not known).', blame: 'peer-absent', meaning: "could not resolve a peer's name", advice: 'Check the name. A pod has one only while it runs, and only with a headless Service that selects it.', explains: true},
  {id: 'rendezvous', pattern: /client socket has (timed out|failed to connect)|Timed out after \d{1,9} seconds waiting for clients|Timed out initializing process group|Rendezvous(Timeout|Connection)Error|waiting for (the )?(master|rendezvous|peers?)\b.{0,40}(timed out|failed)|ssh: connect to host|ORTE was unable to reliably start|ORTE does not know how to route|connectFullMesh failed|Connection refused|No route to host|DistStoreError/i, example: 'torch.distributed.DistStoreError: Timed out after 901 seconds waiting for clients. 3/4 clients joined.', blame: 'peer-absent'},
  {id: 'collective-timeout', pattern: /Watchdog caught collective operation timeout|collective.{0,30}time(d )?out|Timed out waiting \d{1,12} ?ms for (recv|send)|NCCL.{0,40}time(d )?out|failed to pass monitoredBarrier|Socket Timeout|wait timeout after \d{1,12} ?ms|Barrier timed out|watchdog got stuck|dump signal from another rank/i, example: '[Rank 3] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=12, OpType=ALLREDUCE, Timeout(ms)=600000)', blame: 'peer-silent'},
  {id: 'peer-lost', pattern: /Connection (closed|reset) by (remote )?peer|closed by remote|Broken pipe|ncclRemoteError|remote process exit|NCCL communicator was aborted|Failed to recv, got 0 bytes|Connection was likely closed|Socket (unexpectedly )?closed|RendezvousClosedError|DistNetworkError|gloo.{0,80}(Read|Write) error|lost communication with|shut down.{0,60}one of the ranks|Software caused connection abort/i, example: 'RuntimeError: [gloo/transport/tcp/pair.cc:534] Connection closed by peer [192.0.2.7]:4711', blame: 'peer-lost'},
]
