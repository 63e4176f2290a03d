http:
  openapi:
    # Where Gitea parts from its own Swagger document. All else is checked.
    accept:
      # No operation lists its 401.
      - GET /user 401
      # These are null when they have no value, which the document does not allow.
      - "#/definitions/ContentsResponse/properties/submodule_git_url"
      - "#/definitions/ContentsResponse/properties/target"
      - "#/definitions/Issue/properties/assignee"
      - "#/definitions/Issue/properties/assignees"
      - "#/definitions/Issue/properties/closed_at"
      - "#/definitions/Issue/properties/due_date"
      - "#/definitions/Issue/properties/milestone"
      - "#/definitions/Issue/properties/pull_request"
      - "#/definitions/PayloadCommitVerification/properties/signer"

services:
  admin: {auth: {basic: [root, "{{ env.root_password }}"]}}
  alice: {auth: {bearer: "{{ tokens[0] }}"}}
  bob: {auth: {bearer: "{{ tokens[1] }}"}}
  carol: {auth: {bearer: "{{ tokens[2] }}"}}
  guest: {}
  storage:
    base_url: "{{ env.minio_url }}"
    auth:
      aws_sigv4: {access_key: root, secret_key: "{{ env.minio_password }}", region: us-east-1, service: s3}
  storage_guest:
    base_url: "{{ env.minio_url }}"
