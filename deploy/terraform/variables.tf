variable "name" {
  description = "Names the cluster, and begins the names of everything else."
  type        = string
  default     = "freshgraph"

  validation {
    condition     = can(regex("^[a-z](-?[a-z0-9])*$", var.name)) && length(var.name) <= 28
    error_message = "Use up to 28 lower-case letters, digits and single inner hyphens, beginning with a letter."
  }
}

variable "vpc_id" {
  description = "The VPC of the cluster, which the Airflow workers must be able to reach."
  type        = string
}

variable "subnet_ids" {
  description = "Private subnets for the cluster, in at least two availability zones."
  type        = list(string)

  validation {
    condition     = length(var.subnet_ids) >= 2
    error_message = "Neptune needs subnets in at least two availability zones."
  }
}

variable "route_table_ids" {
  description = "The route tables of those subnets, for an S3 gateway endpoint. Give [] if they already have one."
  type        = list(string)
}

variable "worker_security_group_ids" {
  description = "The security groups of Airflow's workers, triggerer and API server. Nothing else can connect."
  type        = list(string)
}

variable "instance_class" {
  description = "The class of each Neptune instance."
  type        = string
  default     = "db.r6g.large"
}

variable "replicas" {
  description = "Instances besides the writer."
  type        = number
  default     = 0
}

variable "engine_version" {
  description = "Neptune's engine version. AWS's default if null."
  type        = string
  default     = null
}

variable "deletion_protection" {
  description = "Whether AWS refuses to delete the cluster."
  type        = bool
  default     = true
}
