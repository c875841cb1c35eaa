/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where HotSpot keeps what, from the tables that libjvm exports for its serviceability agent. */
#pragma once

#include "symbols/runtime/memory.h"

/* The first and last of the versions 11, 17, 21 and 25 that have an entry, and its name there. */
#define VMSTRUCTS_ENTRIES(X)                                                            \
	X(major_version, 11, 25, "Abstract_VM_Version::_vm_major_version")              \
	X(call_stub_return, 11, 25, "StubRoutines::_call_stub_return_address")          \
	X(flags, 11, 25, "JVMFlag::flags")                                              \
	X(flag_count, 11, 25, "JVMFlag::numFlags")                                      \
	X(flag_sizeof, 11, 25, "JVMFlag")                                               \
	X(flag_name, 11, 25, "JVMFlag::_name")                                          \
	X(flag_value, 11, 25, "JVMFlag::_addr")                                         \
	X(interpreter, 11, 25, "AbstractInterpreter::_code")                            \
	X(queue_buffer, 11, 25, "StubQueue::_stub_buffer")                              \
	X(codelet_size, 11, 25, "InterpreterCodelet::_size")                            \
	X(codelet_description, 11, 25, "InterpreterCodelet::_description")              \
	X(heaps, 11, 25, "CodeCache::_heaps")                                           \
	X(array_length, 11, 11, "GenericGrowableArray::_len")                           \
	X(array_base_length, 17, 25, "GrowableArrayBase::_len")                         \
	X(array_data, 11, 25, "GrowableArray<int>::_data")                              \
	X(heap_memory, 11, 25, "CodeHeap::_memory")                                     \
	X(heap_segment_map, 11, 25, "CodeHeap::_segmap")                                \
	X(heap_segment_shift, 11, 25, "CodeHeap::_log2_segment_size")                   \
	X(space_low, 11, 25, "VirtualSpace::_low")                                      \
	X(space_limit, 11, 25, "VirtualSpace::_high_boundary")                          \
	X(block_sizeof, 11, 25, "HeapBlock")                                            \
	X(block_used, 11, 25, "HeapBlock::Header::_used")                               \
	X(blob_sizeof, 11, 25, "CodeBlob")                                              \
	X(blob_name, 11, 25, "CodeBlob::_name")                                         \
	X(blob_size, 11, 25, "CodeBlob::_size")                                         \
	X(blob_frame_size, 11, 25, "CodeBlob::_frame_size")                             \
	X(blob_code_begin, 11, 21, "CodeBlob::_code_begin")                             \
	X(blob_code_offset, 25, 25, "CodeBlob::_code_offset")                           \
	X(blob_mutable, 25, 25, "CodeBlob::_mutable_data")                              \
	X(blob_mutable_size, 25, 25, "CodeBlob::_mutable_data_size")                    \
	X(blob_relocation_size, 25, 25, "CodeBlob::_relocation_size")                   \
	X(compiled_method, 11, 21, "CompiledMethod::_method")                           \
	X(compiled_scopes, 11, 21, "CompiledMethod::_scopes_data_begin")                \
	X(compiled_deopt, 11, 21, "CompiledMethod::_deopt_handler_begin")               \
	X(compiled_deopt_mh, 11, 21, "CompiledMethod::_deopt_mh_handler_begin")         \
	X(nmethod_sizeof, 11, 25, "nmethod")                                            \
	X(nmethod_id, 11, 25, "nmethod::_compile_id")                                   \
	X(nmethod_state, 11, 25, "nmethod::_state")                                     \
	X(nmethod_entry_bci, 11, 25, "nmethod::_entry_bci")                             \
	X(nmethod_osr_entry, 11, 25, "nmethod::_osr_entry_point")                       \
	X(nmethod_original_pc, 11, 25, "nmethod::_orig_pc_offset")                      \
	X(nmethod_stubs, 11, 25, "nmethod::_stub_offset")                               \
	X(nmethod_pcs, 11, 25, "nmethod::_scopes_pcs_offset")                           \
	X(nmethod_entry, 11, 21, "nmethod::_verified_entry_point")                      \
	X(nmethod_metadata, 11, 21, "nmethod::_metadata_offset")                        \
	X(nmethod_dependencies, 11, 21, "nmethod::_dependencies_offset")                \
	X(nmethod_method, 25, 25, "nmethod::_method")                                   \
	X(nmethod_entry_offset, 25, 25, "nmethod::_verified_entry_offset")              \
	X(nmethod_deopt, 25, 25, "nmethod::_deopt_handler_offset")                      \
	X(nmethod_deopt_mh, 25, 25, "nmethod::_deopt_mh_handler_offset")                \
	X(nmethod_immutable, 25, 25, "nmethod::_immutable_data")                        \
	X(nmethod_immutable_size, 25, 25, "nmethod::_immutable_data_size")              \
	X(nmethod_scopes, 25, 25, "nmethod::_scopes_data_offset")                       \
	X(pc_sizeof, 11, 25, "PcDesc")                                                  \
	X(pc_offset, 11, 25, "PcDesc::_pc_offset")                                      \
	X(pc_scope, 11, 25, "PcDesc::_scope_decode_offset")                             \
	X(method_const, 11, 25, "Method::_constMethod")                                 \
	X(const_sizeof, 11, 25, "ConstMethod")                                          \
	X(const_pool, 11, 25, "ConstMethod::_constants")                                \
	X(const_words, 11, 25, "ConstMethod::_constMethod_size")                        \
	X(const_code_size, 11, 25, "ConstMethod::_code_size")                           \
	X(const_name, 11, 25, "ConstMethod::_name_index")                               \
	X(const_flags, 11, 17, "ConstMethod::_flags")                                   \
	X(const_has_lines, 11, 17, "ConstMethod::_has_linenumber_table")                \
	X(const_misc_flags, 21, 25, "ConstMethod::_flags._flags")                       \
	X(const_misc_has_lines, 21, 25, "ConstMethodFlags::_misc_has_linenumber_table") \
	X(pool_sizeof, 11, 25, "ConstantPool")                                          \
	X(pool_holder, 11, 25, "ConstantPool::_pool_holder")                            \
	X(pool_cache, 11, 25, "ConstantPool::_cache")                                   \
	X(pool_source_file, 17, 25, "ConstantPool::_source_file_name_index")            \
	X(cache_sizeof, 11, 21, "ConstantPoolCache")                                    \
	X(cache_entry_sizeof, 11, 21, "ConstantPoolCacheEntry")                         \
	X(cache_entry_index, 11, 21, "ConstantPoolCacheEntry::_indices")                \
	X(cache_methods, 25, 25, "ConstantPoolCache::_resolved_method_entries")         \
	X(resolved_data, 25, 25, "Array<ResolvedMethodEntry>::_data[0]")                \
	X(resolved_sizeof, 25, 25, "ResolvedMethodEntry")                               \
	X(resolved_index, 25, 25, "ResolvedMethodEntry::_cpool_index")                  \
	X(class_name, 11, 25, "Klass::_name")                                           \
	X(class_source_file, 11, 11, "InstanceKlass::_source_file_name_index")          \
	X(symbol_length, 11, 25, "Symbol::_length")                                     \
	X(symbol_text, 11, 25, "Symbol::_body[0]")

/* A field's offset, a static field's address, a type's size or a constant; 0 if it is absent. */
struct vmstructs {
#define X(member, first, last, name) uint64_t member;
	VMSTRUCTS_ENTRIES(X)
#undef X
	unsigned version; /* 0 until the JVM has set it */
	bool is_known;	  /* it is one of those versions, and has all of their entries */
};

/* `exported` gives the address in the process of a symbol of libjvm. */
void vmstructs_read(struct vmstructs *vm, struct memory *memory,
		    uint64_t (*exported)(const void *context, const char *name),
		    const void *context);
/* The value of a boolean -XX option. */
bool vmstructs_flag(const struct vmstructs *vm, struct memory *memory, const char *name);
