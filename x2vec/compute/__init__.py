"""Compiler settings, SIMD lanes, threads and linear algebra."""
