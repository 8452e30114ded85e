# Amazon EC2 in us-east-1: the compute (c6id), general (m6id) and memory (r6id) families, all with local NVMe.
#
# Sources:
# - On-demand Linux prices, as of 2026-07-20: AWS's own copy of its price list, in
#   github.com/aws/karpenter-provider-aws, pkg/providers/pricing/zz_generated.pricing_aws.go.
# - vCPUs, memory, disk sizes, and baseline (not burst) network and EBS rates: EC2's DescribeInstanceTypes,
#   as moto 5.2.7 ships it.
# - Billing by the second, with a minimum of 60: aws.amazon.com/about-aws/whats-new/2017/10/announcing-amazon-ec2-per-second-billing
#
# Assumptions, from none of these:
# - A core is one vCPU, at speed 1 on every type.
# - NVMe reads 62.5 MB/s and writes 31.25 MB/s per core.
# - A spot VM costs 40% of the on-demand price. Real spot prices vary by zone and by day.
# - A VM boots at once, and only a VM's own rates limit the switch and the store.
prices: AWS us-east-1 on demand, 2026-07-20; spot assumed at 40% of that
billing: {period: 1s, minimum: 60s}
vm_types:
  c6id.large:
    cores: 2
    memory: 4GiB
    price: 0.1008/h
    spot_price: 0.04032/h
    nic: 0.781Gbps
    ebs: 650Mbps
    nvme: {read: 125MB/s, write: 62.5MB/s, size: 118GB}
  c6id.xlarge:
    cores: 4
    memory: 8GiB
    price: 0.2016/h
    spot_price: 0.08064/h
    nic: 1.562Gbps
    ebs: 1250Mbps
    nvme: {read: 250MB/s, write: 125MB/s, size: 237GB}
  c6id.2xlarge:
    cores: 8
    memory: 16GiB
    price: 0.4032/h
    spot_price: 0.16128/h
    nic: 3.125Gbps
    ebs: 2500Mbps
    nvme: {read: 500MB/s, write: 250MB/s, size: 474GB}
  c6id.4xlarge:
    cores: 16
    memory: 32GiB
    price: 0.8064/h
    spot_price: 0.32256/h
    nic: 6.25Gbps
    ebs: 5000Mbps
    nvme: {read: 1000MB/s, write: 500MB/s, size: 950GB}
  c6id.8xlarge:
    cores: 32
    memory: 64GiB
    price: 1.6128/h
    spot_price: 0.64512/h
    nic: 12.5Gbps
    ebs: 10000Mbps
    nvme: {read: 2000MB/s, write: 1000MB/s, size: 1900GB}
  c6id.12xlarge:
    cores: 48
    memory: 96GiB
    price: 2.4192/h
    spot_price: 0.96768/h
    nic: 18.75Gbps
    ebs: 15000Mbps
    nvme: {read: 3000MB/s, write: 1500MB/s, size: 2850GB}
  c6id.16xlarge:
    cores: 64
    memory: 128GiB
    price: 3.2256/h
    spot_price: 1.29024/h
    nic: 25Gbps
    ebs: 20000Mbps
    nvme: {read: 4000MB/s, write: 2000MB/s, size: 3800GB}
  c6id.24xlarge:
    cores: 96
    memory: 192GiB
    price: 4.8384/h
    spot_price: 1.93536/h
    nic: 37.5Gbps
    ebs: 30000Mbps
    nvme: {read: 6000MB/s, write: 3000MB/s, size: 5700GB}
  c6id.32xlarge:
    cores: 128
    memory: 256GiB
    price: 6.4512/h
    spot_price: 2.58048/h
    nic: 50Gbps
    ebs: 40000Mbps
    nvme: {read: 8000MB/s, write: 4000MB/s, size: 7600GB}
  m6id.large:
    cores: 2
    memory: 8GiB
    price: 0.11865/h
    spot_price: 0.04746/h
    nic: 0.781Gbps
    ebs: 650Mbps
    nvme: {read: 125MB/s, write: 62.5MB/s, size: 118GB}
  m6id.xlarge:
    cores: 4
    memory: 16GiB
    price: 0.2373/h
    spot_price: 0.09492/h
    nic: 1.562Gbps
    ebs: 1250Mbps
    nvme: {read: 250MB/s, write: 125MB/s, size: 237GB}
  m6id.2xlarge:
    cores: 8
    memory: 32GiB
    price: 0.4746/h
    spot_price: 0.18984/h
    nic: 3.125Gbps
    ebs: 2500Mbps
    nvme: {read: 500MB/s, write: 250MB/s, size: 474GB}
  m6id.4xlarge:
    cores: 16
    memory: 64GiB
    price: 0.9492/h
    spot_price: 0.37968/h
    nic: 6.25Gbps
    ebs: 5000Mbps
    nvme: {read: 1000MB/s, write: 500MB/s, size: 950GB}
  m6id.8xlarge:
    cores: 32
    memory: 128GiB
    price: 1.8984/h
    spot_price: 0.75936/h
    nic: 12.5Gbps
    ebs: 10000Mbps
    nvme: {read: 2000MB/s, write: 1000MB/s, size: 1900GB}
  m6id.12xlarge:
    cores: 48
    memory: 192GiB
    price: 2.8476/h
    spot_price: 1.13904/h
    nic: 18.75Gbps
    ebs: 15000Mbps
    nvme: {read: 3000MB/s, write: 1500MB/s, size: 2850GB}
  m6id.16xlarge:
    cores: 64
    memory: 256GiB
    price: 3.7968/h
    spot_price: 1.51872/h
    nic: 25Gbps
    ebs: 20000Mbps
    nvme: {read: 4000MB/s, write: 2000MB/s, size: 3800GB}
  m6id.24xlarge:
    cores: 96
    memory: 384GiB
    price: 5.6952/h
    spot_price: 2.27808/h
    nic: 37.5Gbps
    ebs: 30000Mbps
    nvme: {read: 6000MB/s, write: 3000MB/s, size: 5700GB}
  m6id.32xlarge:
    cores: 128
    memory: 512GiB
    price: 7.5936/h
    spot_price: 3.03744/h
    nic: 50Gbps
    ebs: 40000Mbps
    nvme: {read: 8000MB/s, write: 4000MB/s, size: 7600GB}
  r6id.large:
    cores: 2
    memory: 16GiB
    price: 0.1512/h
    spot_price: 0.06048/h
    nic: 0.781Gbps
    ebs: 650Mbps
    nvme: {read: 125MB/s, write: 62.5MB/s, size: 118GB}
  r6id.xlarge:
    cores: 4
    memory: 32GiB
    price: 0.3024/h
    spot_price: 0.12096/h
    nic: 1.562Gbps
    ebs: 1250Mbps
    nvme: {read: 250MB/s, write: 125MB/s, size: 237GB}
  r6id.2xlarge:
    cores: 8
    memory: 64GiB
    price: 0.6048/h
    spot_price: 0.24192/h
    nic: 3.125Gbps
    ebs: 2500Mbps
    nvme: {read: 500MB/s, write: 250MB/s, size: 474GB}
  r6id.4xlarge:
    cores: 16
    memory: 128GiB
    price: 1.2096/h
    spot_price: 0.48384/h
    nic: 6.25Gbps
    ebs: 5000Mbps
    nvme: {read: 1000MB/s, write: 500MB/s, size: 950GB}
  r6id.8xlarge:
    cores: 32
    memory: 256GiB
    price: 2.4192/h
    spot_price: 0.96768/h
    nic: 12.5Gbps
    ebs: 10000Mbps
    nvme: {read: 2000MB/s, write: 1000MB/s, size: 1900GB}
  r6id.12xlarge:
    cores: 48
    memory: 384GiB
    price: 3.6288/h
    spot_price: 1.45152/h
    nic: 18.75Gbps
    ebs: 15000Mbps
    nvme: {read: 3000MB/s, write: 1500MB/s, size: 2850GB}
  r6id.16xlarge:
    cores: 64
    memory: 512GiB
    price: 4.8384/h
    spot_price: 1.93536/h
    nic: 25Gbps
    ebs: 20000Mbps
    nvme: {read: 4000MB/s, write: 2000MB/s, size: 3800GB}
  r6id.24xlarge:
    cores: 96
    memory: 768GiB
    price: 7.2576/h
    spot_price: 2.90304/h
    nic: 37.5Gbps
    ebs: 30000Mbps
    nvme: {read: 6000MB/s, write: 3000MB/s, size: 5700GB}
  r6id.32xlarge:
    cores: 128
    memory: 1024GiB
    price: 9.6768/h
    spot_price: 3.87072/h
    nic: 50Gbps
    ebs: 40000Mbps
    nvme: {read: 8000MB/s, write: 4000MB/s, size: 7600GB}
