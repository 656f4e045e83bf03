resource "aws_neptune_subnet_group" "this" {
  name       = var.name
  subnet_ids = var.subnet_ids
}

resource "aws_neptune_cluster" "this" {
  cluster_identifier                  = var.name
  engine_version                      = var.engine_version
  port                                = 8182
  neptune_subnet_group_name           = aws_neptune_subnet_group.this.name
  vpc_security_group_ids              = [aws_security_group.neptune.id]
  iam_database_authentication_enabled = true
  iam_roles                           = [aws_iam_role.loader.arn]
  storage_encrypted                   = true
  backup_retention_period             = 7
  deletion_protection                 = var.deletion_protection
  final_snapshot_identifier           = "${var.name}-final"
}

resource "aws_neptune_cluster_instance" "this" {
  count = 1 + var.replicas

  identifier                = "${var.name}-${count.index}"
  cluster_identifier        = aws_neptune_cluster.this.id
  instance_class            = var.instance_class
  neptune_subnet_group_name = aws_neptune_subnet_group.this.name
}

resource "aws_security_group" "neptune" {
  name_prefix = "${var.name}-"
  description = "Neptune: in from Airflow, out to S3"
  vpc_id      = var.vpc_id
}

resource "aws_vpc_security_group_ingress_rule" "workers" {
  count = length(var.worker_security_group_ids)

  security_group_id            = aws_security_group.neptune.id
  referenced_security_group_id = var.worker_security_group_ids[count.index]
  ip_protocol                  = "tcp"
  from_port                    = aws_neptune_cluster.this.port
  to_port                      = aws_neptune_cluster.this.port
}

data "aws_ec2_managed_prefix_list" "s3" {
  name = local.s3
}

resource "aws_vpc_security_group_egress_rule" "s3" {
  security_group_id = aws_security_group.neptune.id
  prefix_list_id    = data.aws_ec2_managed_prefix_list.s3.id
  ip_protocol       = "tcp"
  from_port         = 443
  to_port           = 443
}

# The loader's only way to S3. It has no policy of its own, as it carries all S3 traffic of those route tables.
resource "aws_vpc_endpoint" "s3" {
  count = length(var.route_table_ids) > 0 ? 1 : 0

  vpc_id            = var.vpc_id
  service_name      = local.s3
  vpc_endpoint_type = "Gateway"
  route_table_ids   = var.route_table_ids
}
