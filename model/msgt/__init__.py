"""MSGT-GNN (Hao et al., Multi-source Inductive Knowledge Graph Transfer)."""
