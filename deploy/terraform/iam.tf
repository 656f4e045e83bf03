locals {
  bucket = aws_s3_bucket.this.arn
  database = format(
    "arn:%s:neptune-db:%s:%s:%s/*",
    data.aws_partition.this.partition,
    local.region,
    data.aws_caller_identity.this.account_id,
    aws_neptune_cluster.this.cluster_resource_id,
  )
}

resource "aws_iam_role" "loader" {
  name_prefix = "${var.name}-loader-"

  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "rds.amazonaws.com" } }]
  })
}

resource "aws_iam_role_policy" "loader" {
  name = "read-staging"
  role = aws_iam_role.loader.id

  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [
      { Effect = "Allow", Action = ["s3:ListBucket", "s3:GetBucketLocation"], Resource = local.bucket },
      { Effect = "Allow", Action = ["s3:GetObject", "s3:GetObjectVersion"], Resource = "${local.bucket}/staging/*" },
    ]
  })
}

resource "aws_iam_policy" "worker" {
  name_prefix = "${var.name}-worker-"
  description = "What freshgraph's tasks, triggers and pages need"

  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [
      {
        # With no prefix condition, since S3 reports a missing object as 403 to a caller that cannot list it.
        Sid      = "List"
        Effect   = "Allow"
        Action   = ["s3:ListBucket"]
        Resource = [local.bucket]
      },
      {
        Sid      = "Read"
        Effect   = "Allow"
        Action   = ["s3:GetObject"]
        Resource = ["${local.bucket}/ledger/*", "${local.bucket}/sources/*"]
      },
      {
        Sid      = "Write"
        Effect   = "Allow"
        Action   = ["s3:PutObject", "s3:DeleteObject", "s3:AbortMultipartUpload"]
        Resource = ["${local.bucket}/ledger/*", "${local.bucket}/staging/*"]
      },
      {
        Sid    = "Neptune"
        Effect = "Allow"
        Action = [
          "neptune-db:ReadDataViaQuery",
          "neptune-db:WriteDataViaQuery",
          "neptune-db:DeleteDataViaQuery",
          "neptune-db:StartLoaderJob",
          "neptune-db:GetLoaderJobStatus",
          "neptune-db:ListLoaderJobs",
          "neptune-db:CancelLoaderJob",
        ]
        Resource = [local.database]
      },
    ]
  })
}
