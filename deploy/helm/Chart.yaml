apiVersion: v2
name: nanoclaw
description: A self-hosted assistant that lives in your chats and works in a sandbox that holds no secrets
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.30.0-0"
