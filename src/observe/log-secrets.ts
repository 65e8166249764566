import type {Cluster} from '../cluster/cluster'
import type {KubeObject, Pod} from '../kubernetes/objects'
import {referencesOf} from '../kubernetes/references'
import {SECRET} from '../kubernetes/resources'
import type {Masker} from '../manifest/masker'
import {isMadeByTrainctl} from '../submission/ownership'

type Secret = KubeObject & {data?: Record<string, string>}

/** Teaches a masker what a pod could print: its literal credentials, and the Secrets it uses that the user may read. */
export class PodSecrets {
  private readonly secrets = new Map<string, Promise<Secret | undefined>>()
  private readonly pods = new Map<string | undefined, Promise<void>>()

  constructor(
    private readonly cluster: Cluster,
    private readonly masker: Masker,
  ) {}

  learn(pod: Pod): Promise<void> {
    const learning = this.pods.get(pod.metadata.uid) ?? this.read(pod)
    this.pods.set(pod.metadata.uid, learning)
    return learning
  }

  private async read(pod: Pod): Promise<void> {
    const {namespace} = pod.metadata
    this.masker.learn(pod)
    for (const {kind, name, keys, path} of referencesOf(pod.spec)) {
      if (kind !== 'Secret' || path[0] === 'imagePullSecrets') continue
      const key = `${namespace}/${name}`
      const reading = this.secrets.get(key) ?? this.cluster.get<Secret>(SECRET, namespace, name).catch(() => undefined)
      this.secrets.set(key, reading)
      const secret = await reading
      // Shipped files are the job's code, which a traceback must be free to quote.
      if (secret && !isMadeByTrainctl(secret)) this.masker.learnSecret(secret, keys)
    }
  }
}
