locals {
  target = {
    type         = "neptune"
    endpoint     = "https://${aws_neptune_cluster.this.endpoint}:${aws_neptune_cluster.this.port}"
    region       = local.region
    staging      = "s3://${aws_s3_bucket.this.id}/staging"
    iam_role_arn = aws_iam_role.loader.arn
  }
}

output "target" {
  description = "The settings of the Neptune target."
  value       = local.target
}

output "settings" {
  description = "The ledger and the target, as YAML for freshgraph.yaml."
  value       = yamlencode({ ledger = "s3://${aws_s3_bucket.this.id}/ledger", targets = { neptune = local.target } })
}

output "sources" {
  description = "A prefix for source files, which workers can read but not change."
  value       = "s3://${aws_s3_bucket.this.id}/sources"
}

output "worker_policy_arn" {
  description = "Attach this to the role that Airflow runs as."
  value       = aws_iam_policy.worker.arn
}

output "security_group_id" {
  description = "The cluster's security group, for letting in the graph's readers."
  value       = aws_security_group.neptune.id
}
