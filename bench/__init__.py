"""Compares Tenantry with HAProxy and with no proxy, on one real broker."""
