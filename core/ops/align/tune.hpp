#pragma once
#include <cstdlib>
#include <map>
inline double tune(const char* name, double usual) { static thread_local std::map<const char*,double> seen; auto [at,fresh]=seen.try_emplace(name,usual); if(fresh) if (const char* v = std::getenv(name)) at->second=std::atof(v); return at->second; }
