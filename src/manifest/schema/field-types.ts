// The types of the fields in field-names.ts that have no shape of their own. A name means the same in nearly every API.

/** `T[]` is a list of T, and `T{}` a mapping of any keys to T. */
// biome-ignore format: one row per type
const NAMES_BY_TYPE: Record<string, string> = {
  'integer': 'activeDeadlineSeconds averageUtilization backoffLimit backoffLimitPerIndex completions containerPort defaultMode endPort exitCode expirationSeconds failureThreshold fsGroup healthCheckNodePort highestTierAllowed hostPort idleTimeoutSeconds initialDelaySeconds items.mode downwardItem.mode jobIndex maxExpirationSeconds maxFailedIndexes maxReplicas maxRestarts maxRetry maxSkew minAvailable minDomains minPartitions minReplicas minSuccess nProcPerNode nodePort numNodes numOfHosts parallelism partitionSize periodSeconds podIndex grpc.port servicePort.port preRunningDeadlineSeconds priority rdzvPort replicas runAsGroup runAsUser scheduleTimeoutSeconds seconds slotsPerWorker succeededCount successThreshold terminationGracePeriodSeconds timeoutSeconds tolerationSeconds totalPartitions ttlSeconds ttlSecondsAfterFinished weight',
  'integer[]': 'exitCodes.values onExitCodes.values supplementalGroups',
  'number': 'entrypointNumCpus entrypointNumGpus',
  'boolean': 'allocateLoadBalancerNodePorts allowPrivilegeEscalation automountServiceAccountToken enableDNSHostnames enableDynamicWorker enableInTreeAutoscaling enableIngress enableK8sTokenAuth enableServiceLinks enabled hostIPC hostNetwork hostPID hostProcess hostUsers immutable manualSelector optional privileged publishNotReadyAddresses readOnly readOnlyRootFilesystem runAsNonRoot runLauncherAsNode runLauncherAsWorker setHostnameAsFQDN shareProcessNamespace shutdownAfterJobFinishes standalone stdin stdinOnce suspend tty',
  'quantity': 'averageValue divisor size sizeLimit target.value',
  'quantity{}': 'limits minResources overhead requests',
  'string[]': 'accessModes add args clusterIPs command containerNames dependsOn.name drop events except externalIPs finalizers hostnames hosts ipFamilies loadBalancerSourceRanges matchLabelKeys mismatchLabelKeys nameservers namespaces onJobFailureMessagePatterns onJobFailureReasons searches targetReplicatedJobs values workersToDelete',
  'string{}': 'annotations binaryData clusterSelector data headServiceAnnotations labels matchLabels metadata nodeSelector rayStartParams resources selector stringData userAnnotations volumeAttributes',
  'string[]{}': 'plugins',
  'any': 'awsElasticBlockStore azureDisk azureFile cephfs cinder component.podSetInfos component.template creationTimestamp deletionGracePeriodSeconds deletionTimestamp ephemeralContainers fc flexVolume flocker gcePersistentDisk generation gitRepo glusterfs iscsi jax managedFields numProcPerNode ownerReferences photonPersistentDisk port portworxVolume quobyte rbd scaleIO schedulingGroup storageos targetPort vsphereVolume workloadRef xgboost',
}

const TYPES = new Map(
  Object.entries(NAMES_BY_TYPE).flatMap(([type, names]) => names.split(' ').map((name) => [name, type] as const)),
)

export function typeOfField(shape: string, name: string): string {
  return TYPES.get(`${shape}.${name}`) ?? TYPES.get(name) ?? 'string'
}
